use crate::media::{PNG, WAV};
use std::time::Duration;
use toolcell_sdk::call::{self, Level};
use toolcell_sdk::{Content, Contents, changes, tool};

fn pause() {
    std::thread::sleep(Duration::from_millis(50));
}

/// Returns text.
#[tool(title = "Simple text", read_only)]
pub(crate) fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Returns an image.
#[tool]
pub(crate) fn test_image_content() -> Content {
    Content::image(PNG, "image/png")
}

/// Returns a sound.
#[tool]
pub(crate) fn test_audio_content() -> Content {
    Content::audio(WAV, "audio/wav")
}

/// Returns a resource.
#[tool]
pub(crate) fn test_embedded_resource() -> Content {
    Content::embedded(Contents::text("test://embedded-resource", "An embedded resource.").mime_type("text/plain"))
}

/// Returns text, an image, a resource and a link.
#[tool]
pub(crate) fn test_multiple_content_types() -> Vec<Content> {
    let link = Content::link("test://static-text", "static_text");
    vec!["Several kinds:".into(), test_image_content(), test_embedded_resource(), link]
}

/// Returns an error.
#[tool]
pub(crate) fn test_error_handling() -> Result<(), &'static str> {
    Err("This tool always fails.")
}

/// Reports progress.
#[tool]
pub(crate) fn test_tool_with_progress() {
    for done in [0.0, 50.0, 100.0] {
        call::progress(done, Some(100.0), Some("working"));
        pause();
    }
}

/// Logs three messages.
#[tool]
pub(crate) fn test_tool_with_logging() {
    for message in ["started", "working", "done"] {
        call::log(Level::Info, message);
        pause();
    }
}

/// Logs at two levels.
#[tool]
pub(crate) fn test_logging_tool() {
    call::log(Level::Debug, "a detail");
    call::log(Level::Warning, "a warning");
}

/// Announces a change of the tools.
#[tool]
pub(crate) fn test_trigger_tool_change() {
    changes::tools_changed();
}

/// Announces a change of the prompts.
#[tool]
pub(crate) fn test_trigger_prompt_change() {
    changes::prompts_changed();
}

/// Announces a change of the watched resource.
#[tool]
pub(crate) fn test_trigger_resource_update() {
    changes::resource_updated("test://watched-resource");
}

/// Has an argument that HTTP clients repeat in a header.
#[tool]
pub(crate) fn test_custom_header(#[schemars(extend("x-mcp-header" = "Region"))] region: String) -> String {
    region
}

/// Has a schema that must be listed as it is written.
#[tool(input_schema = r##"{
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {
        "address": {
            "$anchor": "addressDef",
            "type": "object",
            "properties": { "street": { "type": "string" }, "city": { "type": "string" } }
        }
    },
    "properties": {
        "name": { "type": "string" },
        "address": { "$ref": "#/$defs/address" },
        "contactMethod": { "type": "string", "enum": ["phone", "email"] },
        "phone": { "type": "string" },
        "email": { "type": "string" }
    },
    "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
    "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
    "then": { "required": ["phone"] },
    "else": { "required": ["email"] },
    "additionalProperties": false
}"##)]
pub(crate) fn json_schema_2020_12_tool(name: Option<String>) -> String {
    format!("Hello, {}.", name.as_deref().unwrap_or("stranger"))
}
