//! The forms that MCP gives to what a guest or a client writes as free JSON.

use super::explain::explain;
use jsonschema::Validator;
use serde_json::Value;
use std::sync::OnceLock;

/// Each is defined in `mcp_types.json`. Members that it does not name are let through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum McpType {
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

impl McpType {
    pub(crate) fn check(self, value: &Value) -> Result<(), String> {
        const COUNT: usize = McpType::RootsAnswer as usize + 1;
        static VALIDATORS: [OnceLock<Validator>; COUNT] = [const { OnceLock::new() }; COUNT];
        let validator = VALIDATORS[self as usize].get_or_init(|| {
            let mut schema: Value =
                serde_json::from_str(include_str!("mcp_types.json")).expect("mcp_types.json is JSON");
            schema["$ref"] = format!("#/$defs/{self:?}").into();
            jsonschema::validator_for(&schema).expect("mcp_types.json defines every type")
        });
        validator.validate(value).map_err(|error| explain(&error))
    }
}
