//! The tools of the guest `probe`, on WASI 0.3 and behind ACT's interface. The same tests run on both.

#![expect(unsafe_code, reason = "the generated exports")]

mod files;
mod hostile;
#[path = "../../probe/src/memory.rs"]
mod memory;
mod network;

wit_bindgen::generate!({ world: "provider" });

use exports::act::tools::tool_provider::{
    ContentPart, Error, Guest, ListToolsResponse, LocalizedString, Metadata, ToolDefinition, ToolEvent, ToolResult,
};
use serde_json::{Value, json};

type Result<T = Value> = std::result::Result<T, Box<dyn std::error::Error>>;

const TOOLS: &str = "read change grow shuffle try_to_open create_many open_many list_many request request_raw \
    connect_briefly socket look_up stdin environment abuse mirror parts";
const NUMBERS: &str = r##"{"type": "object", "$defs": {"float": {"type": ["number", "null"]}},
    "properties": {"whole": {"type": "integer"}, "floats": {"type": "array", "items": {"$ref": "#/$defs/float"}}}}"##;

struct Provider;

impl Guest for Provider {
    async fn list_tools(_: Metadata) -> std::result::Result<ListToolsResponse, Error> {
        let define = |name: &str| ToolDefinition {
            name: name.into(),
            description: LocalizedString::Localized(vec![
                ("de".into(), "Probiert".into()),
                ("en".into(), "Tries".into()),
            ]),
            parameters_schema: if name == "mirror" { NUMBERS } else { r#"{"type":"object"}"# }.into(),
            metadata: vec![("std:read-only".into(), cbor(&(name == "read")))],
        };
        Ok(ListToolsResponse { metadata: Vec::new(), tools: TOOLS.split(' ').map(define).collect() })
    }

    async fn call_tool(name: String, arguments: Vec<u8>, _: Metadata) -> ToolResult {
        match &*name {
            "mirror" => return ToolResult::Immediate(vec![part("application/cbor", arguments)]),
            "parts" => return parts(cbor4ii::serde::from_slice(&arguments).unwrap()),
            _ => {}
        }
        ToolResult::Immediate(vec![match call(&name, &cbor4ii::serde::from_slice(&arguments).unwrap()).await {
            Ok(value) => part("application/cbor", cbor(&value)),
            Err(error) => failure(error.to_string()),
        }])
    }
}

async fn call(name: &str, given: &Value) -> Result {
    let (text, number) = (|key: &str| given[key].as_str().unwrap_or_default(), |key: &str| given[key].as_u64());
    match name {
        "read" => files::read(text("path")).await,
        "change" => files::change(text("how"), text("path"), text("to")).await,
        "grow" => files::grow(text("how"), number("bytes").unwrap()).await,
        "shuffle" => files::shuffle([text("first"), text("second")]).await,
        "try_to_open" => files::try_to_open(text("path"), number("times").unwrap()).await,
        "create_many" => files::create_many(text("folder"), given["folders"] == true).await,
        "open_many" => files::open_many(text("path"), number("count").unwrap_or(u64::MAX)).await,
        "list_many" => files::list_many().await,
        "request" => network::request(given).await,
        "request_raw" => network::request_raw(text("authority"), text("path"), given["impatient"] == true).await,
        "connect_briefly" => network::connect_briefly(text("authority")).await,
        "socket" => network::socket(given["udp"] == true),
        "look_up" => network::look_up().await,
        "stdin" => Ok(String::from_utf8(wasip3::cli::stdin::read_via_stream().0.collect().await)?.into()),
        "environment" => Ok(json!(wasip3::cli::environment::get_environment())),
        _ => hostile::abuse(text("how")).await,
    }
}

/// Streams a part of each kind and then an error, after it has returned. With `endless` it repeats the first.
fn parts(given: Value) -> ToolResult {
    let (mut writer, reader) = wit_stream::new();
    wit_bindgen::spawn_local(async move {
        for _ in 0..if given["endless"] == true { u32::MAX } else { 0 } {
            writer.write_one(part("text/plain", vec![b'x'; 65536])).await;
        }
        let kinds = ["text/plain; charset=utf-8", "image/png", "application/pdf"].map(|ty| part(ty, b"data".into()));
        writer.write_all(kinds.into_iter().chain([failure("enough".into())]).collect()).await;
    });
    ToolResult::Streaming(reader)
}

fn cbor(value: &impl serde::Serialize) -> Vec<u8> {
    cbor4ii::serde::to_vec(Vec::new(), value).unwrap()
}

fn part(mime_type: &str, data: Vec<u8>) -> ToolEvent {
    ToolEvent::Content(ContentPart { data, mime_type: Some(mime_type.into()), metadata: Vec::new() })
}

fn failure(message: String) -> ToolEvent {
    ToolEvent::Error(Error {
        kind: "std:internal".into(),
        message: LocalizedString::Plain(message),
        metadata: Vec::new(),
    })
}

export!(Provider);
