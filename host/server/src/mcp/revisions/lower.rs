//! Everything that an older revision has differently, in one place.

use super::revision::Revision::{self, Jul2026, Jun2025, Mar2025, Nov2025};
use crate::jsonrpc::{Error, code};
use crate::outcome::{Block, Complete, Question};
use serde_json::{Value, json};
use toolcell_core::{Entry, text_of};

/// The members of list entries and content blocks, with the revision that brought each.
const MEMBERS: [(&str, Revision); 4] =
    [("title", Jun2025), ("_meta", Jun2025), ("outputSchema", Jun2025), ("icons", Nov2025)];

pub(in crate::mcp) fn capabilities(mut capabilities: Value, revision: Revision) -> Value {
    if let Some(members) = capabilities.as_object_mut() {
        // An app's page is named in `_meta`, which older revisions do not have.
        members.retain(|key, _| {
            (key != "completions" || revision >= Mar2025) && (key != "extensions" || revision >= Jun2025)
        });
    }
    capabilities
}

pub(in crate::mcp) fn entry(entry: &mut Entry, revision: Revision) {
    if entry.contains_key("inputSchema") {
        match (revision, entry.get("title").cloned()) {
            (Revision::Nov2024, _) => drop(entry.shift_remove("annotations")),
            (Mar2025, Some(title)) => entry.entry("annotations").or_insert(json!({}))["title"] = title,
            _ => {}
        }
        if revision < Jul2026 && entry.get("outputSchema").is_some_and(|schema| schema["type"] != "object") {
            entry.shift_remove("outputSchema");
        }
    }
    drop_newer(entry, revision);
    let arguments = entry.get_mut("arguments").and_then(Value::as_array_mut);
    arguments
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut)
        .for_each(|argument| drop_newer(argument, revision));
}

pub(in crate::mcp) fn result(result: &mut Complete, revision: Revision) {
    let is_unfit = |json: &mut Box<serde_json::value::RawValue>| {
        revision < Jun2025 || (revision < Jul2026 && !json.get().starts_with('{'))
    };
    if let Some(json) = result.structured.take_if(is_unfit) {
        // The text of a wrapped value is the value alone.
        let inner = json.get().strip_prefix(r#"{"result":"#).and_then(|rest| rest.strip_suffix('}'));
        if !result.blocks().iter().filter_map(Block::text).any(|text| text == json.get() || Some(text) == inner) {
            result.push_text(json.get().to_owned());
        }
    }
    for item in result.content.iter_mut().flatten() {
        if let Block::Other(other) = item {
            block(other, revision);
        }
    }
    let messages = result.members.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    messages.filter_map(|message| message.get_mut("content")).for_each(|content| block(content, revision));
    if revision < Jul2026 {
        result.members.retain(|key, _| key != "ttlMs" && key != "cacheScope");
    }
}

/// A kind of content that the client does not know would make it refuse the whole result.
fn block(block: &mut Value, revision: Revision) {
    let Some(members) = block.as_object_mut() else { return };
    let text = match text_of(members, "type") {
        "audio" if revision < Mar2025 => {
            format!("[Audio ({}) that this client's revision cannot carry]", text_of(members, "mimeType"))
        }
        "resource_link" if revision < Jun2025 => format!("{}: {}", text_of(members, "name"), text_of(members, "uri")),
        "text" | "image" | "audio" | "resource" | "resource_link" => return drop_newer(members, revision),
        _ => block.to_string(),
    };
    *block = json!({ "type": "text", "text": text });
}

fn drop_newer(members: &mut Entry, revision: Revision) {
    if revision < Nov2025 {
        members.retain(|key, _| MEMBERS.iter().all(|(newer, since)| key != newer || revision >= *since));
    }
}

/// Fails with what the revision cannot ask.
pub(in crate::mcp) fn question(question: &mut Question, revision: Revision) -> Result<(), &'static str> {
    match question {
        Question::Visit(params) if revision == Nov2025 => {
            params["elicitationId"] = toolcell_core::random_hex::<16>().into()
        }
        Question::Form(params) if revision < Nov2025 => {
            params.as_object_mut().map(|params| params.shift_remove("mode"));
            let fields = params["requestedSchema"]["properties"].as_object_mut();
            for field in fields.into_iter().flat_map(|fields| fields.values_mut()) {
                if field["type"] == "array" {
                    return Err("a form with several choices in one field");
                }
                if let Some(Value::Array(choices)) = field.as_object_mut().and_then(|field| field.shift_remove("oneOf"))
                {
                    field["enum"] = choices.iter().map(|choice| choice["const"].clone()).collect();
                    field["enumNames"] =
                        choices.iter().map(|choice| choice.get("title").unwrap_or(&choice["const"]).clone()).collect();
                }
            }
        }
        Question::Sampling(params) if revision < Nov2025 => {
            let messages = params["messages"].as_array().into_iter().flatten().flat_map(|message| {
                let content = &message["content"];
                content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice).iter().cloned().map(
                    |mut one| {
                        block(&mut one, revision);
                        json!({ "role": message["role"], "content": one })
                    },
                )
            });
            params["messages"] = messages.collect();
        }
        _ => {}
    }
    Ok(())
}

pub(in crate::mcp) fn has_progress_messages(revision: Revision) -> bool {
    revision >= Mar2025
}

/// Newer revisions let the model read what is wrong, so that it can try again.
pub(in crate::mcp) fn bad_arguments(why: String, revision: Revision) -> Result<Complete, Error> {
    if revision >= Nov2025 { Ok(Complete::text(why, true)) } else { Err(Error::invalid_params(why)) }
}

pub(in crate::mcp) fn no_such_resource(uri: &str, revision: Revision) -> Error {
    let code = if revision >= Jul2026 { code::INVALID_PARAMS } else { -32002 };
    Error::new(code, format!("there is no resource `{}`", toolcell_core::text::name(uri)))
        .with_data(json!({ "uri": uri }))
}
