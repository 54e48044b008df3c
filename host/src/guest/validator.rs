//! Checks values against a schema that a guest wrote, at a bounded cost.
//!
//! Validation cannot yield, and references can make it recurse without end or take exponential time. So
//! each reference is made to pass a keyword of ours, which unwinds when the stack or the time runs out.

use super::schema::explain;
use crate::json::Shape;
use jsonschema::{Keyword, PatternOptions, ValidationError};
use serde_json::{Value, json};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

const CHECKPOINT: &str = "x-toolcell-checkpoint";
/// Of the 2 MiB that a thread has.
const MAX_STACK: usize = 1 << 20;
/// Each alternative of a schema may visit the whole value. These bound the product of the two.
const MAX_WORK: usize = 1_000_000_000;
const MAX_WORK_EXPLAINED: usize = 1_000_000;
/// An explanation keeps an error for each reference that it follows.
const MAX_REFERENCES_EXPLAINED: usize = 10_000;

pub(super) struct Validator {
    compiled: jsonschema::Validator,
    alternatives: usize,
    has_references: bool,
}

#[derive(Clone, Copy)]
struct Allowance {
    stack_base: usize,
    deadline: Instant,
    references: usize,
}

thread_local! {
    static ALLOWANCE: Cell<Option<Allowance>> = const { Cell::new(None) };
}

impl Validator {
    /// Fetches no `$ref`, and bounds what a `pattern` may cost.
    pub(super) fn compile(schema: &Value) -> Result<Self, String> {
        let (mut schema, mut alternatives, mut has_references) = (schema.clone(), 0, false);
        add_checkpoints(&mut schema, &mut alternatives, &mut has_references);
        let patterns = PatternOptions::fancy_regex().backtrack_limit(100_000).size_limit(2 << 20);
        let options = jsonschema::options().offline().with_pattern_options(patterns);
        let compiled = options.with_keyword(CHECKPOINT, |_, _, _| Ok(Box::new(Checkpoint))).build(&schema);
        Ok(Self { compiled: compiled.map_err(|error| explain(&error))?, alternatives, has_references })
    }

    /// Whether even a small value may take long.
    pub(super) fn may_take_long(&self) -> bool {
        self.has_references
    }

    /// `json` is the text of `value`, or about as long.
    pub(super) fn check(&self, value: &Value, json: &str) -> Result<(), String> {
        let work = match self.alternatives {
            0 => 0,
            count => count.saturating_mul(Shape::of(json.as_bytes()).nodes + json.len() / 16),
        };
        let time = Duration::from_secs(1) + Duration::from_nanos(100 * json.len() as u64);
        let fits = (work <= MAX_WORK).then(|| self.within(time, usize::MAX, || self.compiled.is_valid(value)));
        if fits.flatten().ok_or("checking the value against the tool's schema takes too long; simplify either")? {
            return Ok(());
        }
        let misfit = || self.compiled.validate(value).err().map(|error| explain(&error));
        let why = (work <= MAX_WORK_EXPLAINED).then(|| self.within(time, MAX_REFERENCES_EXPLAINED, misfit));
        Err(why.flatten().flatten().unwrap_or_else(|| "the value does not fit the schema".into()))
    }

    fn within<T>(&self, time: Duration, references: usize, work: impl FnOnce() -> T) -> Option<T> {
        if !self.has_references {
            return Some(work());
        }
        ALLOWANCE.set(Some(Allowance { stack_base: stack_position(), deadline: Instant::now() + time, references }));
        let result = catch_unwind(AssertUnwindSafe(work));
        ALLOWANCE.set(None);
        result.ok()
    }
}

/// Goes through all of the JSON, since a reference can make a schema of any part.
fn add_checkpoints(json: &mut Value, alternatives: &mut usize, found: &mut bool) {
    json.as_array_mut().into_iter().flatten().for_each(|item| add_checkpoints(item, alternatives, found));
    let Some(members) = json.as_object_mut() else { return };
    for (key, value) in members.iter_mut() {
        if matches!(key.as_str(), "anyOf" | "oneOf" | "allOf" | "patternProperties" | "dependentSchemas") {
            *alternatives += value.as_array().map(Vec::len).or(value.as_object().map(|all| all.len())).unwrap_or(0);
        }
        add_checkpoints(value, alternatives, found);
    }
    for key in ["$ref", "$dynamicRef", "$recursiveRef"] {
        if members.get(key).is_some_and(Value::is_string) {
            let checked = json!({ "allOf": [{ CHECKPOINT: true }, { key: members.shift_remove(key) }] });
            if let Value::Array(all) = members.entry("allOf").or_insert(json!([])) {
                all.push(checked);
            }
            *found = true;
        }
    }
}

fn stack_position() -> usize {
    std::ptr::from_ref(&std::hint::black_box(0u8)).addr()
}

struct Checkpoint;

impl<'i> Keyword<'i> for Checkpoint {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(value);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        if let Some(left) = ALLOWANCE.get() {
            let is_too_deep = left.stack_base.abs_diff(stack_position()) > MAX_STACK;
            if is_too_deep || left.references == 0 || Instant::now() > left.deadline {
                resume_unwind(Box::new(()));
            }
            ALLOWANCE.set(Some(Allowance { references: left.references - 1, ..left }));
        }
        true
    }
}

/// Compiles on half of a thread's stack, in the compiler's process: a schema that overflows it never reaches the host.
pub(super) fn try_out(schema: &Value) -> Result<(), String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(MAX_STACK);
        let thread = thread.spawn_scoped(scope, || Validator::compile(schema).map(drop));
        thread.map_err(|error| error.to_string())?.join().map_err(|_| "it cannot be compiled")?
    })
}
