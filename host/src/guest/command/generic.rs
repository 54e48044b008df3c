//! The tool that every command has: `args`, `stdin`, `files` and `collect`.

use super::invocation::Invocation;
use crate::config::Settings;
use crate::guest::Listing;
use crate::guest::outcome::object;
use crate::sandbox::{Mount, ScratchPath};
use crate::text;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const FILE_ARGUMENTS: [&str; 2] = ["files", "collect"];

#[derive(Deserialize)]
struct Arguments {
    args: Option<Vec<String>>,
    stdin: Option<String>,
    files: Option<Map<String, Value>>,
    collect: Option<Vec<String>>,
}

pub(in crate::guest) fn describe() -> Listing {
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
    let tool = object([("name", "run".into()), ("description", description.into()), ("inputSchema", schema)]);
    Listing { tools: vec![tool], ..Listing::default() }
}

/// Whether this is the tool without `files` and `collect`, which lock files of version 1 may pin.
pub fn is_earlier_listing(listing: &Listing) -> bool {
    let mut earlier = describe();
    if let Some(properties) = earlier.tools[0]["inputSchema"]["properties"].as_object_mut() {
        properties.retain(|name, _| !FILE_ARGUMENTS.contains(&name.as_str()));
    }
    *listing == earlier
}

/// Sentences to follow a description, each after a space. They give the guest's paths, and none of the host's.
pub(super) fn about_folders(settings: &Settings) -> String {
    let mut about = String::new();
    for (write, verb) in [(false, "read"), (true, "read and write")] {
        let paths: Vec<_> = settings.folders.iter().filter(|it| it.write == write).map(|it| &*it.guest).collect();
        about.extend((!paths.is_empty()).then(|| format!(" It can {verb} files in {}.", paths.join(", "))));
    }
    let scratch = Mount::scratch_path(settings);
    if scratch != "/" {
        let start = settings.command.workdir.as_ref().map_or("/", |workdir| &workdir.guest);
        about += &format!(" Relative paths start in {start}, and the scratch folder is {scratch}.");
    }
    about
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
