//! Tells the era of a request, and what its client can do.

use super::header_check;
use super::params::{self, Meta, Params};
use super::reply::{Refusal, UNSUPPORTED_VERSION};
use crate::jsonrpc::Error;
use crate::mcp::Exchange;
use crate::mcp::revisions::{Abilities, Client, INITIALIZE, Revision, VERSION_HEADER, parse_level};
use serde_json::json;
use toolcell_core::text;

pub(in crate::mcp) const DISCOVER: &str = "server/discover";

pub(super) fn identify(method: &str, params: &Params, meta: &Meta, exchange: &Exchange) -> Result<Client, Refusal> {
    let as_stateless = || stateless(method, params, meta, exchange).map_err(Refusal::malformed);
    if meta.version.is_some() || meta.capabilities.is_some() || method == DISCOVER {
        return as_stateless();
    }
    if let Some(header) = exchange.headers.as_ref().and_then(|headers| headers.get(&VERSION_HEADER)) {
        let version = header.to_str().unwrap_or("?").trim();
        if Revision::parse(version).ok_or_else(|| unsupported(version, Revision::offered(true)))?.is_stateless() {
            return as_stateless();
        }
    }
    let before_initialize =
        Client { revision: Revision::NEWEST_WITH_SESSIONS, abilities: Abilities::default(), log_level: None };
    match exchange.session.as_ref().map(|session| session.client()) {
        Some(Some(client)) => Ok(client),
        _ if matches!(method, INITIALIZE | "ping") => Ok(before_initialize),
        session => {
            let start = if session.is_some() {
                "send `initialize` first"
            } else {
                "send `initialize` and then its Mcp-Session-Id"
            };
            let why = format!("{start}, or put the protocol version and the client's capabilities in `params._meta`");
            Err(Refusal::malformed(Error::invalid_params(why)))
        }
    }
}

/// The checks come in the order that the conformance suite expects.
fn stateless(method: &str, params: &Params, meta: &Meta, exchange: &Exchange) -> Result<Client, Error> {
    let version = params::text(meta.version, "_meta.io.modelcontextprotocol/protocolVersion")?;
    let capabilities = params::required(meta.capabilities, "_meta.io.modelcontextprotocol/clientCapabilities")?;
    if let Some(headers) = &exchange.headers {
        header_check::check_request(headers, &version, method, params)?;
    }
    let revision = Revision::parse(&version).filter(|revision| revision.is_stateless());
    let revision = revision.ok_or_else(|| unsupported(&version, [Revision::NEWEST].into_iter()))?;
    let level: Option<String> = params::optional(meta.log_level, "_meta.io.modelcontextprotocol/logLevel")?;
    let log_level = level.as_deref().map(parse_level).transpose()?;
    Ok(Client { revision, abilities: Abilities::declared(&capabilities, revision), log_level })
}

fn unsupported(requested: &str, supported: impl Iterator<Item = Revision>) -> Error {
    let supported: Vec<_> = supported.map(Revision::as_str).collect();
    let message =
        format!("protocol version `{}` is not supported here; use {}", text::name(requested), supported.join(" or "));
    Error::new(UNSUPPORTED_VERSION, message)
        .with_data(json!({ "supported": supported, "requested": text::name(requested) }))
}
