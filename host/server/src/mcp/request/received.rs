//! A request as its handler sees it.

use super::identify::identify;
use super::params::{Meta, Params};
use super::progress::Progress;
use super::reply::{Refusal, Reply, write_members};
use crate::invoke::Arrival;
use crate::jsonrpc::{self, Id, Writer};
use crate::mcp::Exchange;
use crate::mcp::revisions::Client;
use crate::mcp::services::Services;
use crate::telemetry::Span;
use futures_util::future::AbortHandle;
use http::HeaderName;
use opentelemetry::KeyValue;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use std::sync::Arc;
use toolcell_core::text;

static TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

pub(in crate::mcp) type Handled = Result<Reply, Refusal>;

/// A request as it came, in one piece that a running call can share.
pub(in crate::mcp) struct Received {
    pub(in crate::mcp) services: Arc<Services>,
    pub(in crate::mcp) exchange: Arc<Exchange>,
    pub(in crate::mcp) message: jsonrpc::Request,
    pub(in crate::mcp) cancel: AbortHandle,
    /// A request that becomes a call hands this on to it.
    pub(in crate::mcp) arrival: Mutex<Option<Arrival>>,
}

/// A received request with its params split, and with its client known.
pub(in crate::mcp) struct Request<'a> {
    pub(in crate::mcp) received: &'a Arc<Received>,
    pub(in crate::mcp) params: Params<'a>,
    pub(in crate::mcp) meta: Meta<'a>,
    pub(in crate::mcp) client: Client,
    pub(in crate::mcp) span: Span,
    /// It has this if its client has sent a progress token.
    pub(in crate::mcp) progress: Option<Arc<Progress>>,
}

impl std::ops::Deref for Request<'_> {
    type Target = Received;

    fn deref(&self) -> &Received {
        self.received
    }
}

impl<'a> Request<'a> {
    pub(in crate::mcp) fn parse(received: &'a Arc<Received>) -> Result<Self, Refusal> {
        let (params, meta) = Params::parse(received.message.params()).map_err(Refusal::malformed)?;
        let client = identify(&received.message.method, &params, &meta, &received.exchange)?;
        let progress = |token| Arc::new(Progress::new(token, client.revision, received.exchange.is_over_http()));
        let progress = meta.progress_token.and_then(Id::parse).map(progress);
        let mut request = Self { received, params, meta, client, span: Span::default(), progress };
        request.span = request.start_span();
        Ok(request)
    }

    /// The names are those of OpenTelemetry's conventions for MCP.
    fn start_span(&self) -> Span {
        let method = || text::name(&self.message.method);
        let span = Span::of_request(method, || self.traceparent());
        span.set(|| {
            [
                KeyValue::new("mcp.method.name", method()),
                KeyValue::new("jsonrpc.request.id", text::name(self.message.id.json().trim_matches('"'))),
                KeyValue::new("mcp.protocol.version", self.client.revision.as_str()),
                KeyValue::new("network.transport", if self.exchange.is_over_http() { "tcp" } else { "pipe" }),
            ]
        });
        span.set(|| self.exchange.is_over_http().then(|| KeyValue::new("network.protocol.name", "http")));
        span
    }

    /// `result` is an object.
    pub(in crate::mcp) fn respond(&self, result: Value) -> Reply {
        self.respond_with(result.as_object().unwrap_or(&Map::new()), 0, |_| {})
    }

    /// `first` writes the members that come before `members`. `size` is about how long they all are.
    pub(in crate::mcp) fn respond_with(
        &self,
        members: &Map<String, Value>,
        size: usize,
        first: impl FnOnce(&mut Writer),
    ) -> Reply {
        Reply::answered(jsonrpc::success(&self.message.id, size, |out| {
            out.object(|out| {
                first(out);
                write_members(out, members, self.client.revision);
            });
        }))
    }

    /// The client's, from `_meta` or the header, if it has the form that W3C Trace Context gives it.
    pub(in crate::mcp) fn traceparent(&self) -> Option<&str> {
        let from_meta = self.meta.traceparent.map(|json| json.trim_matches('"'));
        let from_header = || self.exchange.headers.as_ref()?.get(&TRACEPARENT)?.to_str().ok();
        let is_valid = |text: &&str| {
            text.split('-').map(str::len).eq([2, 32, 16, 2])
                && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
        };
        from_meta.or_else(from_header).filter(is_valid)
    }
}
