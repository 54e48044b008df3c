//! One request that was allowed, on its way out and back.

use super::Clients;
use super::address::{Prohibited, Reach, Route};
use super::body::{self, Body};
use super::connect_timeout::{CONNECT_TIMEOUT, ConnectTimedOut};
use super::keys;
use super::mask::Mask;
use super::unpack::unpack;
use crate::config::{Key, Settings};
use crate::outbound::tls;
use crate::services::Grantee;
use crate::telemetry::Span;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::services::http::HttpFailure;
use toolcell_core::{CallScope, Charge, Denial, Fault, FaultKind, Origin, Remedy, text};

/// Enforces `max-transfer` over all requests of one call.
#[derive(Clone)]
pub(super) struct TransferQuota {
    scope: Arc<CallScope>,
}

impl TransferQuota {
    pub(super) fn new(scope: Arc<CallScope>) -> Self {
        Self { scope }
    }

    /// The guest gets an error now, and its call ends with the fault whatever it makes of that.
    pub(super) fn fail(&self, fault: Fault) -> HttpFailure {
        self.scope.usage.fail(fault.clone());
        HttpFailure::InternalError(fault.message)
    }

    fn spend(&self, bytes: usize) -> Result<(), HttpFailure> {
        let limit = self.scope.limits().max_transfer;
        if !self.scope.spent.transferred.admits(bytes, limit.0) {
            let fault = Fault::limit(FaultKind::Resource, "sent and received more than", limit, "max-transfer");
            return Err(self.fail(fault));
        }
        Ok(())
    }

    fn meter(&self, body: Body) -> Body {
        let quota = self.clone();
        body.and_then(move |bytes| future::ready(quota.spend(bytes.len()).map(|()| bytes))).boxed()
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
        let (connect, is_head) = (options.connect, request.method() == Method::HEAD);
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
        let (status, mut headers) = (response.status(), response.headers().clone());
        let is_empty = is_head || status == StatusCode::NOT_MODIFIED || response.content_length() == Some(0);
        let patience = options.between_bytes.unwrap_or(Duration::MAX);
        let quota = self.quota.clone();
        let download = Download { response, patience, quota, _connection: self.connection, _span: span };
        let mut body = stream::try_unfold(download, async |mut download| {
            Ok(download.next().await?.map(|bytes| (bytes, download)))
        })
        .boxed();
        if let Some(mask) = mask {
            if headers.contains_key(header::CONTENT_ENCODING) && !is_empty {
                body = self.quota.meter(unpack(&mut headers, body)?);
            }
            (headers, body) = (mask.headers(&headers), mask.body(body));
        }
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    async fn client(&self) -> Result<reqwest::Client, HttpFailure> {
        let egress = self.clients.egress();
        let route = egress.route(&self.origin, self.reach).await.map_err(|refusal| self.prohibit(&refusal))?;
        let Settings { secrets, keys, .. } = &*self.grantee.settings;
        let has_secret = secrets.iter().any(|secret| secret.origin == self.origin)
            || keys.iter().any(|key| key.origins.contains(&self.origin));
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
        let (mut url, mut headers) = (self.url.clone(), parts.headers);
        if !self.clients.may_keep(&self.origin) {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        let unsent = self.swap_keys(&mut url, &mut headers);
        let settings = &self.grantee.settings;
        for secret in settings.secrets.iter().filter(|secret| secret.origin == self.origin) {
            headers.insert(secret.name.clone(), secret.value.clone());
        }
        let mask = Mask::of(settings).transpose().map_err(|_| HttpFailure::ConfigurationError)?;
        if mask.is_some() {
            // An echo that is cut into ranges would pass the mask, and one that is not compressed is less work.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(header::RANGE);
        }
        let mut request = reqwest::Request::new(parts.method, url);
        *request.headers_mut() = headers;
        let (scope, origin) = (self.grantee.scope.clone(), self.origin.clone());
        let look_for_stand_ins = move |bytes: &Bytes| {
            for key in unsent.iter().filter(|key| keys::is_in(bytes, key)) {
                let Denial { request, remedy } = keys::never_swapped(key, &origin, "the body");
                scope.usage.deny(request, remedy);
            }
        };
        let body = body.map(|body| self.quota.meter(body.boxed()).inspect_ok(look_for_stand_ins));
        *request.body_mut() = body.map(reqwest::Body::wrap_stream);
        Ok((request, mask))
    }

    /// Gives the keys that this request does not carry.
    fn swap_keys(&self, url: &mut url::Url, headers: &mut HeaderMap) -> Vec<Key> {
        let mut unsent = self.grantee.settings.keys.clone();
        // Strays are looked for in what has been swapped, so that only those which stay are told of.
        unsent.retain(|key| !keys::swap(key, &self.origin, url, headers));
        let strays = self.grantee.settings.keys.iter().filter_map(|key| keys::stray(key, &self.origin, url, headers));
        strays.for_each(|Denial { request, remedy }| self.grantee.scope.usage.deny(request, remedy));
        unsent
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
        let remedy = prohibited.remedy(&self.origin);
        self.grantee.scope.usage.deny(format!("{}, which is not at a public address", self.asked), remedy);
        HttpFailure::DestinationIpProhibited
    }
}

/// A response's body. Trailers are dropped.
struct Download {
    response: reqwest::Response,
    patience: Duration,
    quota: TransferQuota,
    _connection: Charge,
    _span: Arc<Span>,
}

impl Download {
    async fn next(&mut self) -> Result<Option<Bytes>, HttpFailure> {
        let chunk = tokio::time::timeout(self.patience, self.response.chunk()).await;
        let chunk = chunk.map_err(|_| HttpFailure::ConnectionReadTimeout)?;
        let chunk = chunk.map_err(|_| HttpFailure::HttpResponseIncomplete)?;
        self.quota.spend(chunk.as_ref().map_or(0, Bytes::len))?;
        Ok(chunk)
    }
}
