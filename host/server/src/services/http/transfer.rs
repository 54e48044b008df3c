//! One request that was allowed, on its way out and back.

use super::Clients;
use super::address::{Prohibited, Reach, Route};
use super::body::{self, Body};
use super::connect_timeout::{CONNECT_TIMEOUT, ConnectTimedOut};
use super::mask::Mask;
use crate::outbound::tls;
use crate::services::Grantee;
use crate::telemetry::Span;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use http::{HeaderMap, HeaderValue, Request, Response, header};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use toolcell_core::services::http::HttpFailure;
use toolcell_core::{CallScope, Charge, Fault, FaultKind, Origin, Remedy, text};

/// Enforces `max-transfer` over all requests of one call.
#[derive(Clone)]
pub(super) struct TransferQuota {
    scope: Arc<CallScope>,
    spent: Arc<AtomicUsize>,
}

impl TransferQuota {
    pub(super) fn new(scope: Arc<CallScope>) -> Self {
        Self { scope, spent: Arc::default() }
    }

    /// The guest gets an error now, and its call ends with the fault whatever it makes of that.
    pub(super) fn fail(&self, fault: Fault) -> HttpFailure {
        self.scope.usage.fail(fault.clone());
        HttpFailure::InternalError(fault.message)
    }

    fn spend(&self, bytes: usize) -> Result<(), HttpFailure> {
        let limit = self.scope.limits().max_transfer;
        if self.spent.fetch_add(bytes, Relaxed) + bytes > limit.0 {
            let fault = Fault::limit(FaultKind::Resource, "sent and received more than", limit, "max-transfer");
            return Err(self.fail(fault));
        }
        Ok(())
    }

    fn spend_on(&self, headers: &HeaderMap) -> Result<(), HttpFailure> {
        self.spend(headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum())
    }
}

/// The time-outs that a guest has set for one request.
pub(super) struct Patience {
    pub(super) connect: Option<Duration>,
    pub(super) first_byte: Option<Duration>,
    pub(super) between_bytes: Option<Duration>,
}

pub(super) struct Transfer {
    pub(super) grantee: Grantee,
    pub(super) clients: Arc<Clients>,
    pub(super) quota: TransferQuota,
    pub(super) url: url::Url,
    pub(super) origin: Origin,
    /// The method and the origin, as a message names them.
    pub(super) asked: String,
    pub(super) reach: Reach,
    pub(super) connection: Charge,
}

impl Transfer {
    /// The guest's own time-outs can only shorten the wait: the call's `timeout` ends this task.
    pub(super) async fn send(
        self,
        request: Request<Option<Body>>,
        options: Patience,
        span: Arc<Span>,
    ) -> Result<Response<Body>, HttpFailure> {
        let client = self.client().await?;
        let (request, mask) = self.prepare(request).await?;
        let connect = options.connect;
        let patience =
            options.first_byte.map_or(Duration::MAX, |wait| wait.saturating_add(connect.unwrap_or_default()));
        let exchange = CONNECT_TIMEOUT.scope(connect.unwrap_or(Duration::MAX), client.execute(request));
        let response = tokio::time::timeout(patience, exchange).await;
        if !matches!(&response, Ok(Err(error)) if error.is_connect()) {
            self.grantee.scope.usage.reach(&self.origin);
        }
        let response =
            response.map_err(|_| HttpFailure::ConnectionReadTimeout)?.map_err(|error| self.explain(&error))?;

        self.quota.spend_on(response.headers())?;
        let is_encoded = response.headers().get_all(header::CONTENT_ENCODING).iter().any(|coding| coding != "identity");
        if mask.is_some() && is_encoded {
            return Err(HttpFailure::InternalError(
                "the response is compressed, so a secret in it could not be masked".into(),
            ));
        }
        let headers = mask.as_ref().map_or_else(|| response.headers().clone(), |mask| mask.headers(response.headers()));
        let status = response.status();
        let patience = options.between_bytes.unwrap_or(Duration::MAX);
        let download =
            Download { response, mask, patience, quota: self.quota, _connection: self.connection, _span: span };
        let body = stream::try_unfold(download, async |mut download| {
            Ok(download.next().await?.map(|bytes| (bytes, download)))
        });
        let mut response = Response::new(body.boxed());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    async fn client(&self) -> Result<reqwest::Client, HttpFailure> {
        let egress = self.clients.egress();
        let route = egress.route(&self.origin, self.reach).await.map_err(|refusal| self.prohibit(&refusal))?;
        let has_secret = self.grantee.settings.secrets.iter().any(|secret| secret.origin == self.origin);
        if route == Route::Proxied && has_secret && !self.origin.is_https() {
            let why = "its secret would pass the proxy in the clear; use https, or add the host to `no-proxy`";
            self.grantee.scope.usage.deny(&self.asked, Remedy::never(why));
            return Err(HttpFailure::HttpRequestDenied);
        }
        egress.client(route, self.reach).await.cloned().map_err(|error| {
            tracing::error!("cannot set up an HTTP client: {error:#}");
            HttpFailure::ConfigurationError
        })
    }

    async fn prepare(&self, request: Request<Option<Body>>) -> Result<(reqwest::Request, Option<Mask>), HttpFailure> {
        let (mut parts, body) = request.into_parts();
        let body = body::unless_empty(&mut parts, body).await;
        self.quota.spend_on(&parts.headers)?;
        self.quota.spend(self.url.as_str().len())?;
        let mut request = reqwest::Request::new(parts.method, self.url.clone());
        let headers = request.headers_mut();
        *headers = parts.headers;
        if !self.clients.may_keep(&self.origin) {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        let secrets = &self.grantee.settings.secrets;
        for secret in secrets.iter().filter(|secret| secret.origin == self.origin) {
            headers.insert(secret.name.clone(), secret.value.clone());
        }
        let mut mask = None;
        if !secrets.is_empty() {
            // An echo that is compressed or cut into ranges would pass the mask.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(header::RANGE);
            let values = secrets.iter().map(|header| header.secret.expose());
            mask = Some(Mask::new(values).map_err(|_| HttpFailure::ConfigurationError)?);
        }
        if let Some(body) = body {
            let quota = self.quota.clone();
            let metered = body.and_then(move |bytes| future::ready(quota.spend(bytes.len()).map(|()| bytes)));
            *request.body_mut() = Some(reqwest::Body::wrap_stream(metered));
        }
        Ok((request, mask))
    }

    fn explain(&self, error: &reqwest::Error) -> HttpFailure {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        if let Some(prohibited) = causes.clone().find_map(|cause| cause.downcast_ref::<Prohibited>()) {
            return self.prohibit(prohibited);
        }
        let has_timed_out = causes.clone().any(|cause| cause.is::<ConnectTimedOut>());
        let words = causes.skip(1).map(ToString::to_string).collect::<Vec<_>>().join(": ");
        let code = match error.is_connect() {
            _ if has_timed_out => HttpFailure::ConnectionTimeout,
            true if words.contains(tls::NO_AUTHORITIES) => HttpFailure::InternalError(tls::NO_AUTHORITIES.into()),
            true if words.contains("dns error") => HttpFailure::DnsError,
            true if words.contains("certificate") => HttpFailure::TlsCertificateError,
            true if words.contains("tcp connect") => HttpFailure::ConnectionRefused,
            true if words.contains("tunnel") => HttpFailure::DestinationUnavailable,
            true => HttpFailure::TlsProtocolError,
            false => HttpFailure::HttpProtocolError,
        };
        // Only the operator can mend a certificate or a proxy. Any other failure is for the guest to report.
        if words.contains("certificate") || words.contains("tunnel") {
            tracing::warn!("{} failed: {}", self.asked, text::line(&words, 500));
        } else {
            tracing::debug!("{} failed: {}", self.asked, text::line(&words, 500));
        }
        code
    }

    fn prohibit(&self, prohibited: &Prohibited) -> HttpFailure {
        let remedy = match prohibited.is_private {
            true => Remedy::Grant(format!("http = [{{ origin = \"{}\", private = true }}]", self.origin)),
            false => Remedy::never("no grant reaches the addresses that this name resolves to"),
        };
        self.grantee.scope.usage.deny(format!("{}, which is not at a public address", self.asked), remedy);
        HttpFailure::DestinationIpProhibited
    }
}

/// A response's body. Trailers are dropped.
struct Download {
    response: reqwest::Response,
    mask: Option<Mask>,
    patience: Duration,
    quota: TransferQuota,
    _connection: Charge,
    _span: Arc<Span>,
}

impl Download {
    async fn next(&mut self) -> Result<Option<Bytes>, HttpFailure> {
        loop {
            let chunk = tokio::time::timeout(self.patience, self.response.chunk()).await;
            let chunk = chunk
                .map_err(|_| HttpFailure::ConnectionReadTimeout)?
                .map_err(|_| HttpFailure::HttpResponseIncomplete)?;
            let Some(chunk) = chunk else {
                return Ok(self.mask.take().map(Mask::end).filter(|rest| !rest.is_empty()));
            };
            self.quota.spend(chunk.len())?;
            let passed = self.mask.as_mut().map(|mask| mask.chunk(&chunk)).unwrap_or(chunk);
            if !passed.is_empty() {
                return Ok(Some(passed));
            }
        }
    }
}
