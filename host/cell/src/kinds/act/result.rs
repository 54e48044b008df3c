//! From the events of an ACT tool to a tool's result.

use super::cbor;
use super::types::{ContentPart, ToolEvent};
use toolcell_core::returned::{Body, Content, Contents, Media, ToolResult, parts};
use toolcell_core::{CallScope, Fault};

/// A lone part that is an object of JSON or CBOR is the structured result too.
pub(super) fn of(events: Vec<ToolEvent>, scope: &CallScope) -> Result<ToolResult, Fault> {
    let (mut result, mut blocks) = (ToolResult::default(), Vec::new());
    let is_lone = events.len() == 1;
    let mut memory = scope.memory.empty_reservation();
    for event in events {
        match event {
            ToolEvent::Content(part) => {
                let is_data = matches!(essence(&part), "application/json" | "application/cbor");
                memory
                    .grow(part.data.len() * if essence(&part) == "application/cbor" { cbor::MAX_GROWTH } else { 1 })?;
                let block = block_of(part, blocks.len());
                if let (true, Content::Text(json)) = (is_lone && is_data, &block) {
                    let is_object =
                        json.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok();
                    result.structured = is_object.then(|| json.clone());
                }
                blocks.push(block);
            }
            // An error ends the result, and the parts before it stand.
            ToolEvent::Error(error) => {
                blocks.push(Content::Text(error.message.text().into()));
                result.extra =
                    Some(serde_json::json!({ "_meta": { "dev.actcore/error-kind": error.kind } }).to_string());
                result.is_error = true;
                break;
            }
        }
    }
    Ok(ToolResult { content: parts(blocks)?, ..result })
}

/// The media type without its parameters. ACT takes a part that names none for CBOR.
fn essence(part: &ContentPart) -> &str {
    part.mime_type.as_deref().and_then(|ty| ty.split(';').next()).map_or("application/cbor", str::trim)
}

fn block_of(part: ContentPart, place: usize) -> Content {
    let mime_type = essence(&part).to_owned();
    let media = |data: Vec<u8>| Media { data: data.into(), mime_type: mime_type.clone(), extra: None };
    match mime_type.split_once('/').unwrap_or_default() {
        ("image", _) => Content::Image(media(part.data)),
        ("audio", _) => Content::Audio(media(part.data)),
        (kind, subtype) if kind == "text" || subtype == "json" || subtype.ends_with("+json") => {
            Content::Text(String::from_utf8_lossy(&part.data).into_owned())
        }
        (_, "cbor") if let Some(json) = cbor::to_json(&part.data) => {
            Content::Text(serde_json::from_str(&json).unwrap_or(json))
        }
        _ => {
            let (uri, body) = (format!("act:part/{place}"), Body::Bytes(part.data.into()));
            let contents = Contents { uri, mime_type: part.mime_type, body, extra: None };
            Content::Embedded { contents: contents.into(), extra: None }
        }
    }
}
