//! A call as an MCP request to the guest.

use super::endpoint::{Endpoint, Message};
use super::exchange::{Handler, parse_result};
use super::nulls;
use crate::instance::GuestCall;
use serde_json::{Value, json};
use toolcell_core::returned::{Failure, parts};
use toolcell_core::{Fault, GuestError, Input, Pairs, Returned, parse_arguments};

pub(crate) struct Guest {
    pub(in crate::kinds) handler: Handler,
    pub(in crate::kinds) endpoint: Endpoint,
}

impl Guest {
    pub(in crate::kinds) async fn call(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        input: &Input,
    ) -> Result<Returned, GuestError> {
        let object = |pairs: &Pairs| pairs.iter().cloned().collect::<Value>();
        let message = match input {
            Input::Tool(arguments) => self.tool_call(call, name, arguments.get()).await?,
            Input::Prompt(pairs) => Message::new("prompts/get", json!({ "name": name, "arguments": object(pairs) })),
            Input::Resource { uri, .. } => Message::new("resources/read", json!({ "uri": uri })),
            Input::ResourceList => return Ok(Returned::Failed(Failure::NotFound)),
            Input::Completion { uri, argument, typed, others } => {
                let reference = match uri {
                    None => json!({ "type": "ref/prompt", "name": name }),
                    Some(uri) => json!({ "type": "ref/resource", "uri": uri }),
                };
                let argument = json!({ "name": argument, "value": typed });
                let context = json!({ "arguments": object(others) });
                Message::new(
                    "completion/complete",
                    json!({ "ref": reference, "argument": argument, "context": context }),
                )
            }
        };
        Ok(match (self.handler.ask(call, &self.endpoint, &message).await?, input) {
            // A guest that cannot complete has nothing to suggest.
            (reply, Input::Completion { .. }) => suggestions(call, reply.as_deref().unwrap_or("{}"))?,
            (Ok(result), _) => Returned::Json(nulls::remove_from_text(call, result)?),
            (Err(error), _) => Returned::Failed(Failure::Json(error)),
        })
    }

    async fn tool_call<'a>(
        &'a self,
        call: &GuestCall<'_>,
        name: &str,
        arguments: &'a str,
    ) -> Result<Message<'a>, GuestError> {
        let mut message = Message::new("tools/call", json!({ "name": name, "_meta": { "progressToken": 1 } }));
        message.arguments = serde_json::from_str(arguments).ok();
        if let Some(all_mirrored) = self.endpoint.mirrored.get(name) {
            let (tree, _memory) = parse_arguments(call.scope, arguments).await?;
            for mirrored in all_mirrored {
                let value = Some(mirrored.path.iter().fold(&tree, |inner, key| &inner[key])).filter(|it| !it.is_null());
                let text = value.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
                message.mirrored.extend(text.map(|text| (mirrored.header.as_str(), text)));
            }
        }
        Ok(message)
    }
}

fn suggestions(call: &GuestCall, json: &str) -> Result<Returned, Fault> {
    let (result, _memory) = parse_result(call, json)?;
    let completion = &result["completion"];
    let values = completion["values"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Ok(Returned::Suggestions {
        values: parts(values.map(String::from))?,
        total: completion["total"].as_u64().and_then(|total| total.try_into().ok()),
        has_more: completion["hasMore"] == true,
    })
}
