//! The requests for an SDK's guest, and its results.

use crate::kinds::server::message::Message;
use crate::kinds::server::nulls;
use crate::kinds::server::received::{self, Reply, result_of};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use toolcell_core::returned::{Content, Failure, Parts, ResourceInfo, ToolResult, parts};
use toolcell_core::{CallScope, Fault, Input, List, Offered, Returned, ServerInput, json};

pub(crate) const DESCRIBE: &str = "toolcell/describe";
const NOT_FOUND: i64 = -32002;
const INVALID_PARAMS: i64 = -32602;

/// It is MCP's own request where there is one, with what the host has already found out.
pub(crate) fn request(name: &str, input: &Input, scope: &CallScope) -> Option<Message> {
    let mut message = match input {
        Input::ResourceList => Message::new("toolcell/list-matching", json!({})),
        Input::Server(ServerInput::FinishWork) => Message::new("toolcell/finish-work", json!({})),
        _ => Message::for_call(name, input)?,
    };
    if let Input::Resource { variables, .. } = input {
        message.params.insert("arguments".into(), variables.iter().cloned().collect());
    }
    message.params.insert("name".into(), name.into());
    message.params.insert("caller".into(), scope.caller.as_deref().into());
    message.params.insert("timeLeft".into(), scope.time_left().as_secs_f64().into());
    Some(message)
}

pub(crate) fn returned(scope: &CallScope, input: &Input, reply: Reply) -> Result<Returned, Fault> {
    match (reply, input) {
        (Ok(result), Input::Tool(_)) => tool_result(&result).map(Returned::Tool),
        (Ok(result), Input::ResourceList) => {
            let (mut result, _memory) = nulls::parse(scope, &result)?;
            let listed: Vec<Listed> = serde_json::from_value(result["resources"].take()).map_err(unreadable)?;
            parts(listed.into_iter().map(Into::into)).map(Returned::ResourceList)
        }
        (Err(error), _) => {
            let (error, _memory) = nulls::parse(scope, &error)?;
            let message = error["message"].as_str().unwrap_or_default().to_owned();
            Ok(Returned::Failed(match error["code"].as_i64() {
                Some(NOT_FOUND) => Failure::NotFound,
                Some(INVALID_PARAMS) => Failure::InvalidParams(message),
                _ => Failure::Internal(message),
            }))
        }
        (reply, _) => received::returned(scope, input, reply),
    }
}

/// A guest whose own code has failed at its start still says what it needs, and why it has failed.
pub(crate) fn offered(scope: &CallScope, reply: Reply) -> Result<Offered, Fault> {
    let (mut said, _memory) = result_of(scope, reply)?;
    let failure = said["failure"].as_str().map(String::from);
    let (about, is_mistake) = (Some(said["about"].to_string()), said["isMistake"] == true);
    let mut offered = Offered { about, failure, is_mistake, offers: Vec::new() };
    for (list, key) in List::ALL.into_iter().zip(["tools", "prompts", "resources", "resourceTemplates"]) {
        for entry in said[key].as_array_mut().map(std::mem::take).unwrap_or_default() {
            offered.add_value(list, entry);
        }
    }
    Ok(offered)
}

/// The structured content stays text, so that no number in it loses a digit.
fn tool_result(result: &str) -> Result<ToolResult, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Said<'a> {
        #[serde(borrow)]
        content: Parts<&'a RawValue>,
        #[serde(borrow)]
        structured_content: Option<&'a RawValue>,
        is_error: Option<bool>,
        #[serde(borrow, rename = "_meta")]
        meta: Option<&'a RawValue>,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Text<'a> {
        r#type: &'a str,
        text: String,
    }

    let block = |block: &RawValue| match serde_json::from_str(block.get()) {
        Ok(Text { r#type: "text", text }) => Content::Text(text),
        _ => Content::Json(block.get().into()),
    };
    let said: Said = serde_json::from_str(result).map_err(unreadable)?;
    Ok(ToolResult {
        content: parts(said.content.0.into_iter().map(block))?,
        structured: said.structured_content.map(|json| json.get().into()),
        is_error: said.is_error == Some(true),
        extra: said.meta.map(|meta| format!(r#"{{"_meta":{meta}}}"#)),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    uri: String,
    mime_type: Option<String>,
}

impl From<Listed> for ResourceInfo {
    fn from(Listed { uri, mime_type }: Listed) -> Self {
        Self { name: uri.clone(), uri, description: None, mime_type, extra: None }
    }
}

fn unreadable(error: serde_json::Error) -> Fault {
    Fault::invalid_result(json::reason(&error))
}
