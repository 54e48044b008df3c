//! Decides which requests of a guest are sent.

use super::address::Reach;
use super::failure::name_of;
use super::relay;
use super::transfer::{Transfer, TransferQuota};
use crate::config::Origin;
use crate::sandbox::broker::MAX_CHUNK;
use crate::sandbox::{CallScope, Fault, FaultKind, Remedy};
use crate::telemetry::Span;
use crate::text;
use http::{Method, Request, Response};
use opentelemetry::KeyValue;
use opentelemetry::trace::SpanKind;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

pub(super) const MAX_URL: usize = 16 * 1024;

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

/// Decides on each request of one call. A redirect that the guest follows comes here again.
pub(in crate::sandbox) struct Sender {
    scope: Arc<CallScope>,
    quota: TransferQuota,
    requests: usize,
    /// Denied requests have spans too, and do not count against `max-requests`.
    spans: usize,
    /// A kept instance outlives its call, and its requests must not.
    stopped: CancellationToken,
}

impl Sender {
    pub(in crate::sandbox) fn new(scope: Arc<CallScope>) -> Self {
        let stopped = CancellationToken::new();
        Self { quota: TransferQuota::new(scope.clone(), stopped.clone()), scope, requests: 0, spans: 0, stopped }
    }

    pub(in crate::sandbox) fn stop(&self) {
        self.stopped.cancel();
    }

    fn check(&mut self, request: &Request<WasiBody>) -> Result<Transfer, Error> {
        // The URL that is checked is the very value that is sent, so no two parsers can disagree.
        let uri = request.uri().to_string();
        if uri.len() > MAX_URL {
            return Err(Error::HttpRequestUriTooLong);
        }
        let url = url::Url::parse(&uri).map_err(|_| Error::HttpRequestUriInvalid)?;
        let method = text::name(request.method().as_str());
        let Some(origin) = Origin::of(&url) else {
            return self
                .deny(format!("{method} to a URL with a user name or a `*`"), Remedy::never("no grant allows that"));
        };
        let asked = format!("{method} {}", text::line(&origin.to_string(), 300));
        // TRACE would echo a secret header, and CONNECT would open a tunnel.
        if [Method::CONNECT, Method::TRACE].iter().any(|banned| method.eq_ignore_ascii_case(banned.as_str())) {
            return self.deny(asked, Remedy::never("no grant allows that method"));
        }
        let grants = self.scope.policy.settings.http.iter().filter(|grant| grant.origin.covers(&origin));
        let Some(grant) = grants.max_by_key(|grant| grant.private) else {
            return self.deny(asked, Remedy::Grant(format!("http = [\"{}\"]", text::line(&origin.to_string(), 300))));
        };
        let Some(reach) = Reach::of(&origin, grant.private) else {
            return self.deny(asked, Remedy::never("no grant reaches a link-local, multicast or unspecified address"));
        };

        let limits = self.scope.limits();
        self.requests += 1;
        if self.requests > limits.max_requests.0 {
            let fault =
                Fault::limit(FaultKind::Resource, "sent more HTTP requests than", limits.max_requests, "max-requests");
            return Err(self.quota.fail(fault));
        }
        let connection = self.scope.charge_descriptor().map_err(|fault| self.quota.fail(fault))?;
        Ok(Transfer { scope: self.scope.clone(), quota: self.quota.clone(), url, origin, asked, reach, connection })
    }

    /// The path and the query stay out, as they often hold the call's arguments.
    fn start_span(&mut self, request: &Request<WasiBody>) -> Span {
        self.spans += 1;
        if self.spans > 2 * self.scope.limits().max_requests.0 {
            return Span::default();
        }
        let method = || text::name(request.method().as_str());
        let uri = request.uri();
        let usual_port = if uri.scheme_str() == Some("http") { 80 } else { 443 };
        let span = self.scope.span.child(SpanKind::Client, method);
        span.set(|| {
            [
                KeyValue::new("http.request.method", method()),
                KeyValue::new("server.address", text::line(uri.host().unwrap_or_default(), 255)),
                KeyValue::new("server.port", i64::from(uri.port_u16().unwrap_or(usual_port))),
            ]
        });
        span
    }

    fn deny<T>(&self, request: String, remedy: Remedy) -> Result<T, Error> {
        self.scope.access.deny(request, remedy);
        Err(Error::HttpRequestDenied)
    }
}

impl WasiHttpHooks for Sender {
    /// The client sets it, from the URL that was checked.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        MAX_CHUNK
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        if let Some(link) = self.scope.broker.clone() {
            self.requests += 1;
            let sent = relay::send(link, self.requests as u32, request, options.unwrap_or_default());
            return Box::new(async move { Ok((sent.await?, Box::new(async { Ok(()) }) as Done)) });
        }
        let span = Arc::new(self.start_span(&request));
        let transfer = self.check(&request);
        let stopped = self.stopped.clone();
        Box::new(async move {
            let sent = async { transfer?.send(request, options.unwrap_or_default(), span.clone()).await };
            let sent = stopped.run_until_cancelled(sent).await.unwrap_or(Err(Error::ConnectionTerminated));
            let response = sent.inspect_err(|error| span.fail(|| name_of(error)))?;
            let status = response.status();
            span.set(|| [KeyValue::new("http.response.status_code", i64::from(status.as_u16()))]);
            if status.is_client_error() || status.is_server_error() {
                span.fail(|| status.as_str().into());
            }
            Ok((response, Box::new(async { Ok(()) }) as Done))
        })
    }
}
