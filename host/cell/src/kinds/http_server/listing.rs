//! Finds out how such a guest is to be spoken to, and what it offers.

use super::endpoint::{Endpoint, Message, STATELESS, WITH_HANDSHAKE};
use super::exchange::{Handler, parse_result};
use super::nulls;
use crate::instance::GuestCall;
use serde_json::{Value, json};
use std::pin::pin;
use toolcell_core::{Fault, List, Offered, mirrored_arguments};

const PATHS: [&str; 2] = ["/mcp", "/"];
/// A guest can hand out cursors without end.
const MAX_PAGES: usize = 200;
const LISTS: [(&str, &str, List); 4] = [
    ("tools/list", "tools", List::Tools),
    ("prompts/list", "prompts", List::Prompts),
    ("resources/list", "resources", List::Resources),
    ("resources/templates/list", "resourceTemplates", List::Templates),
];

/// All of it together has the time of one call.
pub(in crate::kinds) async fn describe(handler: &Handler, call: &GuestCall<'_>) -> Result<(Endpoint, Offered), Fault> {
    let work = async {
        let mut endpoint = find_endpoint(handler, call).await?;
        let mut listed = list_all(handler, call, &endpoint).await;
        if listed.offers.is_empty() && endpoint.revision != STATELESS {
            endpoint.needs_handshake = true;
            listed = list_all(handler, call, &endpoint).await;
        }
        for tool in listed.offers.iter().filter(|offer| offer.list == List::Tools) {
            let schema = tool.entry.as_ref().ok().and_then(|entry| entry.get("inputSchema"));
            if let Some(mirrored) = schema.map(mirrored_arguments).filter(|mirrored| !mirrored.is_empty()) {
                endpoint.mirrored.entry(tool.name.clone()).or_insert(mirrored);
            }
        }
        Ok((endpoint, listed))
    };
    call.scope.within_deadline(pin!(work)).await
}

async fn find_endpoint(handler: &Handler, call: &GuestCall<'_>) -> Result<Endpoint, Fault> {
    let mut first_failure = None;
    for path in PATHS {
        let endpoint = |revision: &str| Endpoint {
            path: path.into(),
            revision: revision.into(),
            needs_handshake: false,
            mirrored: Default::default(),
        };
        let discovered =
            result_of(handler, call, &endpoint(STATELESS), &Message::new("server/discover", json!({}))).await;
        if discovered.is_ok_and(|result| {
            result["supportedVersions"].as_array().is_some_and(|all| all.contains(&STATELESS.into()))
        }) {
            return Ok(endpoint(STATELESS));
        }
        let initialized =
            result_of(handler, call, &endpoint(WITH_HANDSHAKE), &Message::initialize(WITH_HANDSHAKE)).await;
        match initialized.as_ref().map(|result| result["protocolVersion"].as_str().filter(|it| is_revision(it))) {
            Ok(Some(revision)) => return Ok(endpoint(revision)),
            _ => first_failure = first_failure.or(initialized.err()),
        }
    }
    Err(first_failure.unwrap_or_else(|| Fault::invalid_result("its answer to `initialize` names no revision")))
}

fn is_revision(text: &str) -> bool {
    text.len() <= 32 && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Each list is asked for whatever capabilities were declared, and one that is refused is empty.
async fn list_all(handler: &Handler, call: &GuestCall<'_>, endpoint: &Endpoint) -> Offered {
    let mut offered = Offered::default();
    for (method, key, list) in LISTS {
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let page = result_of(handler, call, endpoint, &Message::new(method, params.clone())).await;
            let Ok(mut page) = page.map_err(|fault| offered.failure.get_or_insert(format!("to `{method}` it {fault}")))
            else {
                break;
            };
            for entry in page[key].as_array_mut().map(std::mem::take).unwrap_or_default() {
                let name = entry["name"].as_str().unwrap_or_default().to_owned();
                offered.add(list, &name, serde_json::from_value(entry).map_err(|_| "it is no JSON object".into()));
            }
            let next = json!({ "cursor": page["nextCursor"] });
            if !next["cursor"].is_string() || std::mem::replace(&mut params, next.clone()) == next {
                break;
            }
        }
    }
    offered
}

async fn result_of(
    handler: &Handler,
    call: &GuestCall<'_>,
    endpoint: &Endpoint,
    message: &Message<'_>,
) -> Result<Value, Fault> {
    let reply = handler.ask(call, endpoint, message).await?;
    let json = reply
        .map_err(|error| Fault::invalid_result(format_args!("the error {}", toolcell_core::text::line(&error, 200))))?;
    let (mut result, _memory) = parse_result(call, &json)?;
    nulls::remove(&mut result);
    Some(result).filter(Value::is_object).ok_or_else(|| Fault::invalid_result("it is no JSON object"))
}
