//! The forms that MCP gives to what a guest or a client writes as free JSON.

use super::schema::explain;
use jsonschema::Validator;
use serde_json::Value;
use std::sync::OnceLock;

/// Each is defined in `shapes.json`. Members that it does not know pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Tool,
    Prompt,
    Resource,
    Template,
    ToolResult,
    PromptResult,
    ResourceResult,
    Form,
    Visit,
    Sampling,
    ElicitationAnswer,
    SamplingAnswer,
    RootsAnswer,
}

impl Shape {
    pub fn check(self, value: &Value) -> Result<(), String> {
        const COUNT: usize = Shape::RootsAnswer as usize + 1;
        static VALIDATORS: [OnceLock<Validator>; COUNT] = [const { OnceLock::new() }; COUNT];
        let validator = VALIDATORS[self as usize].get_or_init(|| {
            let mut schema: Value = serde_json::from_str(include_str!("shapes.json")).expect("shapes.json is JSON");
            schema["$ref"] = format!("#/$defs/{self:?}").into();
            jsonschema::validator_for(&schema).expect("shapes.json defines every shape")
        });
        validator.validate(value).map_err(|error| explain(&error))
    }
}
