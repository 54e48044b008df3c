//! A call as an MCP request to the guest. Its reply gets the checks that any guest's free JSON gets.

use super::endpoint::{Endpoint, Message};
use super::exchange::{Handler, Reply, parse_result};
use super::nulls;
use crate::guest::world::Reader;
use crate::guest::world::bindings::completion::Suggestions;
use crate::guest::world::bindings::{
    prompts::PromptOutcome, resources::ResourceOutcome, tools::ToolOutcome, types::Failure,
};
use crate::guest::{Entry, GuestCall, GuestError, Input, Pairs, Reference, RoundOutcome, Tool, text_of};
use crate::sandbox::Fault;
use serde_json::{Value, json};

pub struct Guest {
    pub(in crate::guest) handler: Handler,
    pub(in crate::guest) endpoint: Endpoint,
}

impl Guest {
    pub(in crate::guest) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        tool: &Tool,
        json: &str,
    ) -> Result<RoundOutcome, GuestError> {
        let arguments = tool.check_arguments(call, json).await?;
        let mut message = Message::new("tools/call", json!({ "name": tool.name(), "_meta": { "progressToken": 1 } }));
        message.arguments = serde_json::from_str(&arguments.json).ok();
        if !tool.mirrored.is_empty() {
            let (tree, _memory) = Tool::parse_arguments(call, &arguments.json).await?;
            for mirrored in &tool.mirrored {
                let value = Some(mirrored.path.iter().fold(&tree, |inner, key| &inner[key])).filter(|it| !it.is_null());
                let text = value.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
                message.mirrored.extend(text.map(|text| (mirrored.header.as_str(), text)));
            }
        }
        let outcome = match self.ask(call, &message).await? {
            (Ok(result), reader) => reader.tool(ToolOutcome::Json(result)),
            (Err(error), reader) => reader.failure(Failure::Json(error)),
        }?;
        tool.check_outcome(call, &outcome).await?;
        Ok(outcome)
    }

    pub(in crate::guest) async fn call_other(
        &self,
        call: &GuestCall<'_>,
        entry: &Entry,
        input: &Input,
    ) -> Result<RoundOutcome, Fault> {
        let object = |pairs: &Pairs| pairs.iter().cloned().collect::<Value>();
        let name = text_of(entry, "name");
        match input {
            Input::Prompt(arguments) => {
                let message = Message::new("prompts/get", json!({ "name": name, "arguments": object(arguments) }));
                let (reply, reader) = self.ask(call, &message).await?;
                reader
                    .prompt(reply.map_or_else(|error| PromptOutcome::Failed(Failure::Json(error)), PromptOutcome::Json))
            }
            Input::Resource { uri, .. } => {
                let (reply, reader) = self.ask(call, &Message::new("resources/read", json!({ "uri": uri }))).await?;
                reader.resource(
                    reply.map_or_else(|error| ResourceOutcome::Failed(Failure::Json(error)), ResourceOutcome::Json),
                )
            }
            Input::Completion { target, argument, typed, others } => {
                let reference = match target {
                    Reference::Prompt(_) => json!({ "type": "ref/prompt", "name": name }),
                    _ => json!({ "type": "ref/resource", "uri": entry.get("uriTemplate").or(entry.get("uri")) }),
                };
                let argument = json!({ "name": argument, "value": typed });
                let params =
                    json!({ "ref": reference, "argument": argument, "context": { "arguments": object(others) } });
                let (reply, reader) = self.ask(call, &Message::new("completion/complete", params)).await?;
                // A guest that cannot complete has nothing to suggest.
                let (result, _memory) = parse_result(call, reply.as_deref().unwrap_or("{}"))?;
                reader.suggestions(Ok(suggestions(&result["completion"])))
            }
            Input::Tool(_) | Input::ResourceList => Ok(RoundOutcome::Failed(crate::guest::Failure::NotFound)),
        }
    }

    async fn ask<'a>(&self, call: &GuestCall<'a>, message: &Message<'_>) -> Result<(Reply, Reader<'a>), Fault> {
        let reply = match self.handler.ask(call, &self.endpoint, message).await? {
            Ok(result) => Ok(nulls::remove_from_text(call, result)?),
            error => error,
        };
        let (Ok(json) | Err(json)) = &reply;
        let reader = Reader::new(call.scope, json.len())?;
        Ok((reply, reader))
    }
}

pub(in crate::guest) fn suggestions(completion: &Value) -> Suggestions {
    let values = completion["values"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Suggestions {
        values: values.map(String::from).collect(),
        total: completion["total"].as_u64().and_then(|total| total.try_into().ok()),
        has_more: completion["hasMore"] == true,
    }
}
