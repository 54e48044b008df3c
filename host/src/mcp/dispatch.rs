//! Tells the era of a request, and hands it to its method.

use super::client::{Abilities, Client, parse_level};
use super::params::{self, Meta, Params};
use super::reply::{self, Refusal, SERVER_INFO, UNSUPPORTED_VERSION};
use super::revision::{INITIALIZE, LISTEN, Revision, VERSION_HEADER};
use super::{Exchange, Reply, Server, Verdict, changes, lists, mirror, targets};
use crate::catalog::List;
use crate::guest::Level;
use crate::jsonrpc::{self, Error, Writer, code};
use crate::{failpoint, lane, text};
use futures_util::future::AbortHandle;
use serde_json::{Map, Value, json};
use std::sync::Arc;

const DISCOVER: &str = "server/discover";

/// The response's bytes.
pub(super) type Handled = Result<Vec<u8>, Refusal>;

/// A request as it came, in one piece that a running guest's port can share.
pub(super) struct Received {
    pub(super) server: Arc<Server>,
    pub(super) exchange: Arc<Exchange>,
    pub(super) message: jsonrpc::Request,
    pub(super) cancel: AbortHandle,
}

/// A request, with all that its handler may need.
pub(super) struct Request<'a> {
    pub(super) received: &'a Arc<Received>,
    pub(super) server: &'a Arc<Server>,
    pub(super) exchange: &'a Exchange,
    pub(super) message: &'a jsonrpc::Request,
    pub(super) params: Params<'a>,
    pub(super) meta: Meta<'a>,
    pub(super) client: Client,
}

pub(super) async fn handle(received: Arc<Received>) -> Reply {
    let Received { server, exchange, message, .. } = &*received;
    let handled = async {
        lane::before_work_on(message.params().len()).await;
        failpoint::reach(&message.method);
        let (params, meta) = Params::parse(message.params()).map_err(Refusal::malformed)?;
        let client = identify(&message.method, &params, &meta, exchange)?;
        route(&Request { received: &received, server, exchange, message, params, meta, client }).await
    };
    match handled.await {
        Ok(bytes) => Reply { bytes, verdict: Verdict::Answered },
        Err(refusal) => refusal.reply(Some(&message.id)),
    }
}

fn identify(method: &str, params: &Params, meta: &Meta, exchange: &Exchange) -> Result<Client, Refusal> {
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
        mirror::check_request(headers, &version, method, params)?;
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

async fn route(request: &Request<'_>) -> Handled {
    let (method, is_stateless) = (request.message.method.as_str(), request.client.revision.is_stateless());
    // All but the hottest are boxed, which keeps every request's future small.
    match (method, is_stateless) {
        ("tools/call", _) => targets::call_tool(request).await,
        ("prompts/get", _) => Box::pin(targets::get_prompt(request)).await,
        ("resources/read", _) => Box::pin(targets::read_resource(request)).await,
        ("completion/complete", _) => Box::pin(targets::complete(request)).await,
        ("tools/list", _) => lists::page(request, List::Tools).await,
        ("prompts/list", _) => lists::page(request, List::Prompts).await,
        ("resources/list", _) => lists::page(request, List::Resources).await,
        ("resources/templates/list", _) => lists::page(request, List::Templates).await,
        (DISCOVER, true) => {
            let versions: Vec<_> = Revision::offered(request.is_over_http()).map(Revision::as_str).collect();
            request.respond(json!({ "supportedVersions": versions, "capabilities": capabilities(), "ttlMs": 0, "cacheScope": "public" }))
        }
        (LISTEN, true) => changes::listen(request).await,
        (INITIALIZE, false) => initialize(request),
        ("ping", false) => request.respond(json!({})),
        ("logging/setLevel", false) => {
            let log_level = Some(parse_level(&params::text(request.params.level, "level")?)?);
            request.remember(Client { log_level, ..request.client });
            request.respond(json!({}))
        }
        ("resources/subscribe", false) => changes::subscribe(request, true),
        ("resources/unsubscribe", false) => changes::subscribe(request, false),
        _ => {
            let message = format!(
                "revision {} of this server has no method `{}`",
                request.client.revision.as_str(),
                text::name(method)
            );
            // To an older client, 404 would mean that its session has ended.
            let verdict = if is_stateless { Verdict::NoSuchMethod } else { Verdict::Answered };
            Err(Refusal { error: Error::new(code::METHOD_NOT_FOUND, message), verdict })
        }
    }
}

fn initialize(request: &Request) -> Handled {
    let wanted = params::text(request.params.protocol_version, "protocolVersion")?;
    let declared = params::optional(request.params.capabilities, "capabilities")?.unwrap_or_default();
    let revision = Revision::offered(request.is_over_http())
        .find(|revision| !revision.is_stateless() && revision.as_str() == wanted);
    let revision = revision.unwrap_or(Revision::NEWEST_WITH_SESSIONS);
    request.remember(Client {
        revision,
        abilities: Abilities::declared(&declared, revision),
        log_level: Some(Level::Info),
    });
    let capabilities = super::lower::capabilities(capabilities(), revision);
    request.respond_with(&Map::new(), 0, |out| {
        out.key("protocolVersion").string(revision.as_str());
        out.key("capabilities").value(&capabilities);
        out.key("serverInfo").raw(SERVER_INFO);
    })
}

/// All of them, always: the handshake does not wait for the files, and any may be dropped in later.
fn capabilities() -> Value {
    json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "completions": {},
        "logging": {},
    })
}

impl Request<'_> {
    pub(super) fn is_over_http(&self) -> bool {
        self.exchange.headers.is_some()
    }

    /// `result` is an object.
    pub(super) fn respond(&self, result: Value) -> Handled {
        self.respond_with(result.as_object().unwrap_or(&Map::new()), 0, |_| {})
    }

    /// `first` writes the members that come before `members`. `size` is about how long they all are.
    pub(super) fn respond_with(
        &self,
        members: &Map<String, Value>,
        size: usize,
        first: impl FnOnce(&mut Writer),
    ) -> Handled {
        Ok(jsonrpc::success(&self.message.id, size, |out| {
            out.object(|out| {
                first(out);
                reply::write_members(out, members, self.client.revision);
            });
        }))
    }

    /// Waits while the client has much left to read, so that replies do not pile up.
    pub(super) async fn until_client_reads(&self) {
        if let Some(outbox) = &self.exchange.outbox {
            outbox.room().await;
        }
    }

    /// Ends when the client can send nothing more, or the server is stopping.
    pub(super) async fn abandoned(&self) {
        use futures_util::future::OptionFuture;
        let Exchange { session, outbox, .. } = self.exchange;
        tokio::select! {
            () = self.server.supervisor.stopping() => {}
            Some(()) = OptionFuture::from(session.as_ref().map(|session| session.closed())) => {}
            Some(()) = OptionFuture::from(outbox.as_ref().map(|outbox| outbox.closed())) => {}
        }
    }

    fn remember(&self, client: Client) {
        if let Some(session) = &self.exchange.session {
            session.state.lock().client = Some(client);
        }
    }
}
