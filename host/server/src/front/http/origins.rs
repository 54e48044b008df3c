//! Keeps out the pages of other sites: `Host` against DNS rebinding, `Origin` and CORS against the rest.
//!
//! tower-http's CORS layer only leaves its headers out for a foreign origin. MCP requires that the request is refused.

use super::rejection::Rejection;
use super::state::HttpState;
use crate::config::Http;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{self, HeaderValue};
use http::{Method, StatusCode};
use std::net::IpAddr;
use std::sync::Arc;
use toolcell_core::{Origin, text};

/// The address that the client connected to, as an extension of each request.
#[derive(Clone, Copy)]
pub(super) struct LocalAddress(pub(super) IpAddr);

pub(super) async fn check_origin(
    State(state): State<Arc<HttpState>>,
    request: Request,
    next: Next,
) -> Result<Response, Rejection> {
    let origin = allowed_origin(&state.settings, &request)?;
    Ok(add_cors_headers(origin, next.run(request).await))
}

/// It also answers preflights, before any authentication: a browser sends no credentials with one.
pub(super) async fn check_origin_and_host(
    State(state): State<Arc<HttpState>>,
    request: Request,
    next: Next,
) -> Result<Response, Rejection> {
    let origin = allowed_origin(&state.settings, &request)?;
    let response = match check_host(&state, &request) {
        Err(rejection) => rejection.into_response(),
        Ok(()) if request.method() == Method::OPTIONS => preflight(&request),
        Ok(()) => next.run(request).await,
    };
    Ok(add_cors_headers(origin, response))
}

fn check_host(state: &HttpState, request: &Request) -> Result<(), Rejection> {
    let is_own = |address: IpAddr| {
        let local = || request.extensions().get::<LocalAddress>().map(|local| local.0.to_canonical());
        address.is_loopback() || address.is_unspecified() || local() == Some(address)
    };
    let is_allowed = |host: &str| {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| is_own(address.to_canonical()))
            || host.eq_ignore_ascii_case("localhost")
            || state.settings.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
            || state.authenticator.is_own_host(host)
    };
    let headers = request.headers().get_all(header::HOST).into_iter().map(|value| value.to_str().unwrap_or("?"));
    let mut hosts = headers.chain(request.uri().authority().map(|authority| authority.as_str())).map(without_port);
    hosts.find(|host| !is_allowed(host)).map_or(Ok(()), |host| Err(Rejection::Host(text::name(host))))
}

fn without_port(authority: &str) -> &str {
    let split = authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    split.map_or(authority, |(host, _)| host)
}

/// The request's origin, if it has one.
fn allowed_origin(settings: &Http, request: &Request) -> Result<Option<HeaderValue>, Rejection> {
    for value in request.headers().get_all(header::ORIGIN) {
        let text = value.to_str().unwrap_or("?");
        let origin = text.parse::<Origin>().ok().filter(|origin| !origin.is_wildcard());
        let is_listed = |origin| settings.allowed_origins.iter().any(|allowed| allowed.covers(&origin));
        if !origin.is_some_and(|origin| origin.is_loopback() || is_listed(origin)) {
            return Err(Rejection::Origin(text::name(text)));
        }
    }
    Ok(request.headers().get(header::ORIGIN).cloned())
}

fn preflight(request: &Request) -> Response {
    let mut response = StatusCode::NO_CONTENT.into_response();
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, 600.into());
    // Any header that is asked for is allowed, since tools choose the names of their `Mcp-Param-*` headers.
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    headers.extend(asked.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
    response
}

fn add_cors_headers(origin: Option<HeaderValue>, mut response: Response) -> Response {
    if let Some(origin) = origin {
        let exposed = HeaderValue::from_static("Mcp-Session-Id, MCP-Protocol-Version, WWW-Authenticate, Retry-After");
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
    }
    response
}
