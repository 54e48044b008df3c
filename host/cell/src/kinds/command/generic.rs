//! The tool that every command has: `args`, `stdin`, `files` and `collect`.

use super::invocation::Invocation;
use super::scratch_path::ScratchPath;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolcell_core::{Listing, object, text};

/// Patterns, lock files and records know the tool by this. A client and a person see the name of its component.
pub const GENERIC_TOOL: &str = "run";

#[derive(Deserialize)]
struct Arguments {
    args: Option<Vec<String>>,
    stdin: Option<String>,
    files: Option<Map<String, Value>>,
    collect: Option<Vec<String>>,
}

pub(in crate::kinds) fn describe() -> Listing {
    let texts = |about| json!({ "type": ["array", "null"], "items": { "type": "string" }, "description": about });
    let content = json!({
        "type": ["string", "object"],
        "properties": { "base64": { "type": "string" } },
        "required": ["base64"],
        "additionalProperties": false,
    });
    let properties = json!({
        "args": texts("Command-line arguments, without the program's name."),
        "stdin": { "type": ["string", "null"], "description": "Text for standard input." },
        "files": {
            "type": ["object", "null"],
            "properties": {},
            "additionalProperties": content,
            "description": "Files to put into the call's empty scratch folder, by relative name. \
                Each is a text, or {\"base64\": \"...\"}.",
        },
        "collect": texts("Names of files to return from the scratch folder, which is gone after the call."),
    });
    let schema = json!({ "type": "object", "properties": properties, "required": [], "additionalProperties": false });
    let description = "Runs a command-line program and returns its output. Try the argument --help.";
    let tool = object([("name", GENERIC_TOOL.into()), ("description", description.into()), ("inputSchema", schema)]);
    Listing { tools: vec![tool], ..Listing::default() }
}

/// `arguments` fit the schema.
pub(super) fn invocation(arguments: Value) -> Result<Invocation, String> {
    let Arguments { args, stdin, files, collect } =
        serde_json::from_value(arguments).map_err(|error| error.to_string())?;
    let file = |(name, content): (String, Value)| {
        let bytes = match content {
            Value::String(text) => text.into_bytes(),
            marked => decode_base64(marked["base64"].as_str().unwrap_or_default(), &name)?,
        };
        Ok((ScratchPath::new(&name)?, bytes))
    };
    Ok(Invocation {
        args: args.unwrap_or_default(),
        stdin: stdin.unwrap_or_default().into_bytes(),
        files: files.into_iter().flatten().map(file).collect::<Result<_, String>>()?,
        collect: collect.iter().flatten().map(|name| ScratchPath::new(name)).collect::<Result<_, _>>()?,
    })
}

/// Most tools that write Base64 break it into lines.
pub(super) fn decode_base64(text: &str, name: &str) -> Result<Vec<u8>, String> {
    let unbroken: String = text.split_ascii_whitespace().collect();
    BASE64_STANDARD.decode(unbroken).map_err(|error| format!("`{}` is not Base64: {error}", text::name(name)))
}
