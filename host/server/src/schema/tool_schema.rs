//! One schema of a tool, and where the work on it is done.

use super::validator::{Task, Validator};
use super::{CheckerPool, FastCheck};
use serde_json::Value;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use toolcell_core::json::Extent;
use toolcell_core::{CallScope, Fault, FaultKind, Reservation, lane};

/// The product of the lengths of a schema and a value up to which a check takes a millisecond or two at worst.
const MAX_WORK_IN_PROCESS: usize = 4 << 20;
/// Finding out why a value does not fit can take far longer than finding out that it does not.
const EXPLANATION_PATIENCE: Duration = Duration::from_secs(2);
/// The validator keeps a token of 32 bytes for each node, and another for the end of each container.
const TOKEN: usize = 32;

pub(super) struct Schema {
    /// Its address also tells the pool which checkers know this schema.
    text: Arc<str>,
    fast_check: FastCheck,
    /// Whether each part of the schema meets each part of a value once at most, and quickly.
    is_linear: bool,
    has_unique_items: bool,
    /// This is compiled on first need, since most of a large catalogue is never called.
    validator: OnceLock<Result<Validator, String>>,
}

pub(super) enum CheckError {
    /// The schema and the value together are too much to check. The text says so.
    Undecided(String),
    Fault(Fault),
}

/// The work on one schema for one call.
pub(super) struct Check<'a> {
    schema: &'a Schema,
    checkers: &'a Arc<CheckerPool>,
    scope: &'a CallScope,
    memory: usize,
}

impl Schema {
    pub(super) fn new(schema: &Value) -> Self {
        let text = schema.to_string();
        Self {
            has_unique_items: text.contains(r#""uniqueItems":true"#),
            text: text.into(),
            fast_check: FastCheck::of(schema),
            is_linear: is_linear(schema),
            validator: OnceLock::new(),
        }
    }

    pub(super) fn surely_fits(&self, json: &str) -> bool {
        self.fast_check.vouches_for(json)
    }

    pub(super) fn memory_to_validate(&self, json: &str) -> usize {
        let extent = Extent::of(json.as_bytes());
        // To find repeated items the validator builds a tree after all.
        let rest = if self.has_unique_items { extent.tree_size() } else { extent.bytes };
        (extent.nodes + extent.containers).saturating_mul(TOKEN).saturating_add(rest)
    }

    /// The value becomes a tree, and then text again. The first amount also has room for JSON that was sent in long
    /// strings, and the second for numbers and other short ones only.
    pub(super) fn memory_to_convert(json: &str) -> [usize; 2] {
        let least = Extent::of(json.as_bytes()).tree_size().saturating_add(json.len() + (64 << 10));
        [least.saturating_add(json.len().saturating_mul(16).min(64 << 20)), least]
    }

    /// The work may use as much memory as `memory` has paid for.
    pub(super) fn check<'a>(
        &'a self,
        checkers: &'a Arc<CheckerPool>,
        scope: &'a CallScope,
        memory: &Reservation,
    ) -> Check<'a> {
        Check { schema: self, checkers, scope, memory: memory.bytes() }
    }
}

impl Check<'_> {
    pub(super) async fn fits(&self, json: &str) -> Result<bool, CheckError> {
        Ok(self.run(Task::Validate, json).await?.is_none())
    }

    pub(super) async fn explain_misfit(&self, json: &str) -> String {
        match tokio::time::timeout(EXPLANATION_PATIENCE, self.run(Task::Explain, json)).await {
            Ok(Ok(Some(why))) => why,
            _ => "the value does not fit the schema".into(),
        }
    }

    pub(super) async fn convert(&self, json: &str) -> Result<Option<String>, CheckError> {
        self.run(Task::Convert, json).await
    }

    async fn run(&self, task: Task, json: &str) -> Result<Option<String>, CheckError> {
        let schema = self.schema;
        if schema.is_linear && schema.text.len().saturating_mul(json.len()) <= MAX_WORK_IN_PROCESS {
            if schema.validator.get().is_none() || task != Task::Validate {
                lane::step_aside().await;
            }
            let validator = schema.validator.get_or_init(|| Validator::compile(&schema.text));
            let validator = validator.as_ref().map_err(|why| CheckError::Undecided(why.clone()))?;
            return Ok(validator.run(task, json, self.memory));
        }
        let _turn = self.checkers.wait_for_turn(self.scope).await;
        // A kept checker may have been killed while it rested, so only a new one's failure says something of the value.
        if let Some(mut checker) = self.checkers.take_idle(&schema.text)
            && let Ok(answer) = checker.run(task, json, self.memory).await
        {
            self.checkers.put_back(checker);
            return Ok(answer);
        }
        let mut checker = self.checkers.start(&schema.text).await.map_err(|error| {
            CheckError::Fault(Fault::new(FaultKind::Host, format_args!("could not start a schema check: {error}")))
        })?;
        let answer = checker.run(task, json, self.memory).await.map_err(|_| {
            let why = "checking the value against the tool's schema takes too long or too much memory; simplify either";
            CheckError::Undecided(why.into())
        })?;
        self.checkers.put_back(checker);
        Ok(answer)
    }
}

/// Looks at all of the JSON, since it is no harm to take data for a keyword here.
fn is_linear(json: &Value) -> bool {
    let is_costly = |key: &str, value: &Value| match key {
        "$ref" | "$dynamicRef" | "$recursiveRef" | "pattern" => value.is_string(),
        "patternProperties" | "unevaluatedProperties" | "unevaluatedItems" => true,
        "format" => value == "regex",
        _ => false,
    };
    match json {
        Value::Array(items) => items.iter().all(is_linear),
        Value::Object(members) => members.iter().all(|(key, value)| !is_costly(key, value) && is_linear(value)),
        _ => true,
    }
}
