//! The full validator. Nothing here bounds its time or its stack: that is for whoever runs it.

use super::coerce::coerce;
use super::explain::explain;
use jsonschema::PatternOptions;
use jsonschema::json::JsonText;
use serde_json::Value;
use toolcell_core::json::{self, Extent};

/// A schema is compiled, and a checker process does its work, on a stack of half the size that other threads have.
pub(super) const STACK_SIZE: usize = 1 << 20;

/// What can be asked about a value. Each answer is a text, or nothing.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum Task {
    /// Nothing if the value fits, and an empty text if it does not.
    Validate,
    /// Why the value does not fit.
    Explain,
    /// The value with its types converted, or nothing if none was.
    Convert,
}

pub(super) struct Validator {
    schema: Value,
    /// It reads the text in place, which takes a fraction of the memory of a tree.
    compiled: jsonschema::Validator<JsonText>,
}

impl Validator {
    /// Fetches no `$ref`. The backtracking engine is there for look-ahead, which zod's `email` uses.
    pub(super) fn compile(schema: &str) -> Result<Self, String> {
        let schema = json::parse(schema).map_err(|error| json::reason(&error))?;
        let patterns = PatternOptions::fancy_regex().backtrack_limit(100_000).size_limit(2 << 20);
        let options = jsonschema::options_for::<JsonText>().offline().with_pattern_options(patterns);
        let compiled = options.build(&schema).map_err(|error| explain(&error))?;
        Ok(Self { schema, compiled })
    }

    /// `memory` is what the caller has paid for this.
    pub(super) fn run(&self, task: Task, json: &str, memory: usize) -> Option<String> {
        if task == Task::Convert {
            let room = memory.saturating_sub(Extent::of(json.as_bytes()).tree_size());
            let mut value = serde_json::from_str(json).ok()?;
            return coerce(&mut value, &self.schema, room).then(|| value.to_string());
        }
        let document = match JsonText::parse(json.as_bytes()) {
            Ok(document) => document,
            Err(error) => return Some(format!("the value cannot be read: {}", json::reason(&error))),
        };
        match task {
            Task::Explain => self.compiled.validate(document.root()).err().map(|error| explain(&error)),
            _ => (!self.compiled.is_valid(document.root())).then(String::new),
        }
    }
}

/// This runs in the compiler's process, so a schema that overflows the stack never reaches the host.
pub(super) fn try_to_compile(schema: &Value) -> Result<(), String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        let thread = thread.spawn_scoped(scope, || Validator::compile(&schema.to_string()).map(drop));
        thread.map_err(|error| error.to_string())?.join().map_err(|_| "it cannot be compiled")?
    })
}
