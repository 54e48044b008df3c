//! The methods that concern the connection itself.

use super::instructions;
use crate::apps;
use crate::jsonrpc::{self, Id};
use crate::mcp::Session;
use crate::mcp::request::params::{self, Params};
use crate::mcp::request::{Handled, Request, SERVER_INFO};
use crate::mcp::revisions::{Abilities, Client, Revision, TASKS_EXTENSION, lower, parse_level};
use serde_json::{Map, Value, json};
use toolcell_core::lane::LARGE;
use toolcell_core::services::client::Level;

pub(in crate::mcp) async fn discover(request: &Request<'_>) -> Handled {
    let versions: Vec<_> = Revision::offered(request.exchange.is_over_http()).map(Revision::as_str).collect();
    let mut result = json!({
        "supportedVersions": versions,
        "capabilities": capabilities(),
        "ttlMs": 0,
        "cacheScope": "public",
    });
    result["capabilities"]["extensions"][TASKS_EXTENSION] = json!({});
    if let Some(instructions) = instructions::of(request).await {
        result["instructions"] = instructions.into();
        // They depend on what the caller may use.
        result["cacheScope"] = "private".into();
    }
    Ok(request.respond(result))
}

pub(in crate::mcp) async fn initialize(request: &Request<'_>) -> Handled {
    let wanted = params::text(request.params.protocol_version, "protocolVersion")?;
    let declared = params::optional(request.params.capabilities, "capabilities")?.unwrap_or_default();
    let mut offered = Revision::offered(request.exchange.is_over_http());
    let revision = offered.find(|revision| !revision.is_stateless() && revision.as_str() == wanted);
    let revision = revision.unwrap_or(Revision::NEWEST_WITH_SESSIONS);
    let abilities = Abilities::declared(&declared, revision);
    remember(request, Client { revision, abilities, log_level: Some(Level::Info) });
    let capabilities = lower::capabilities(capabilities(), revision);
    let members = Map::from_iter(instructions::of(request).await.map(|text| ("instructions".to_owned(), text.into())));
    Ok(request.respond_with(&members, 0, |out| {
        out.key("protocolVersion").string(revision.as_str());
        out.key("capabilities").value(&capabilities);
        out.key("serverInfo").raw(SERVER_INFO);
    }))
}

pub(in crate::mcp) fn set_log_level(request: &Request) -> Handled {
    let level = parse_level(&params::text(request.params.level, "level")?)?;
    remember(request, Client { log_level: Some(level), ..request.client });
    Ok(request.respond(json!({})))
}

/// Of all notifications only a cancellation has an effect, and a malformed one has none.
pub(in crate::mcp) fn notice(session: &Session, notification: &jsonrpc::Request<()>) {
    if notification.method == "notifications/cancelled"
        && notification.params().len() <= LARGE
        && let Ok((Params { request_id: Some(id), .. }, _)) = Params::parse(notification.params())
        && let Some(id) = Id::parse(id)
    {
        session.cancel(&id);
    }
}

/// The server always has them all: the handshake does not wait for the files, and any may be dropped in later.
fn capabilities() -> Value {
    json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "completions": {},
        "logging": {},
        "extensions": { apps::EXTENSION: { "mimeTypes": [apps::MEDIA_TYPE] } },
    })
}

fn remember(request: &Request, client: Client) {
    if let Some(session) = &request.exchange.session {
        session.set_client(client);
    }
}
