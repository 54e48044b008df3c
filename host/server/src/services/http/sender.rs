//! Decides which requests of a guest are sent.

use super::Clients;
use super::address::Reach;
use super::body::Body;
use super::transfer::{Patience, Transfer, TransferQuota};
use crate::services::Grantee;
use crate::telemetry::Span;
use http::{Method, Request, Response};
use opentelemetry::KeyValue;
use opentelemetry::trace::SpanKind;
use std::sync::Arc;
use toolcell_core::services::http::{HttpFailure, MAX_URL};
use toolcell_core::{Fault, FaultKind, Lacking, Origin, Remedy, text};

/// Decides on each request of one call. A redirect that the guest follows comes here again.
pub(super) struct Sender {
    grantee: Grantee,
    clients: Arc<Clients>,
    quota: TransferQuota,
}

impl Sender {
    pub(super) fn new(grantee: Grantee, clients: Arc<Clients>) -> Self {
        Self { quota: TransferQuota::new(grantee.scope.clone()), grantee, clients }
    }

    pub(super) fn send(
        &self,
        request: Request<Option<Body>>,
        patience: Patience,
    ) -> impl Future<Output = Result<Response<Body>, HttpFailure>> + use<> {
        let span = Arc::new(self.start_span(&request));
        let transfer = self.check(&request);
        async move {
            let sent = async { transfer?.send(request, patience, span.clone()).await };
            let response = sent.await.inspect_err(|error| span.fail(|| error.name()))?;
            let status = response.status();
            span.set(|| [KeyValue::new("http.response.status_code", i64::from(status.as_u16()))]);
            if status.is_client_error() || status.is_server_error() {
                span.fail(|| status.as_str().into());
            }
            Ok(response)
        }
    }

    fn check(&self, request: &Request<Option<Body>>) -> Result<Transfer, HttpFailure> {
        // The URL that is checked is the very value that is sent, so no two parsers can disagree.
        let uri = request.uri().to_string();
        if uri.len() > MAX_URL {
            return Err(HttpFailure::HttpRequestUriTooLong);
        }
        let url = url::Url::parse(&uri).map_err(|_| HttpFailure::HttpRequestUriInvalid)?;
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
        let grants = self.grantee.settings.http.iter().filter(|grant| grant.origin.covers(&origin));
        let Some(grant) = grants.max_by_key(|grant| grant.private) else {
            return self.deny(asked, Remedy::offer(Lacking::Origin(origin.to_string())));
        };
        let Some(reach) = Reach::of(&origin, grant.private) else {
            return self.deny(asked, Remedy::never("no grant reaches a link-local, multicast or unspecified address"));
        };

        let limits = self.grantee.scope.limits();
        if !self.grantee.scope.spent.requests.admits(1, limits.max_requests.0) {
            let fault =
                Fault::limit(FaultKind::Resource, "sent more HTTP requests than", limits.max_requests, "max-requests");
            return Err(self.quota.fail(fault));
        }
        let connection = self.grantee.scope.charge_descriptor().map_err(|fault| self.quota.fail(fault))?;
        Ok(Transfer {
            grantee: self.grantee.clone(),
            clients: self.clients.clone(),
            quota: self.quota.clone(),
            url,
            origin,
            asked,
            reach,
            connection,
        })
    }

    /// The path and the query stay out, as they often hold the call's arguments.
    fn start_span(&self, request: &Request<Option<Body>>) -> Span {
        let scope = &self.grantee.scope;
        if !scope.spent.request_spans.admits(1, 2 * scope.limits().max_requests.0) {
            return Span::default();
        }
        let method = || text::name(request.method().as_str());
        let uri = request.uri();
        let usual_port = if uri.scheme_str() == Some("http") { 80 } else { 443 };
        let span = self.grantee.span.child(SpanKind::Client, method);
        span.set(|| {
            [
                KeyValue::new("http.request.method", method()),
                KeyValue::new("server.address", text::line(uri.host().unwrap_or_default(), 255)),
                KeyValue::new("server.port", i64::from(uri.port_u16().unwrap_or(usual_port))),
            ]
        });
        span
    }

    fn deny<T>(&self, request: String, remedy: Remedy) -> Result<T, HttpFailure> {
        self.grantee.scope.usage.deny(request, remedy);
        Err(HttpFailure::HttpRequestDenied)
    }
}
