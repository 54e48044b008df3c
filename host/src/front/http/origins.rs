//! Keeps out the pages of other sites: `Host` against DNS rebinding, `Origin` and CORS against the rest.

use super::rejection::Rejection;
use super::{Request, Response, body};
use crate::config::{Http, Origin};
use crate::text;
use http::header::{self, HeaderValue};
use http::{Method, StatusCode};
use std::net::IpAddr;

/// `local` is the address that the client connected to.
pub(super) fn check_host(settings: &Http, local: Option<IpAddr>, request: &Request) -> Result<(), Rejection> {
    let headers = request.headers().get_all(header::HOST).into_iter().map(|value| value.to_str().unwrap_or("?"));
    let is_allowed = |host: &str| {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>().map(|address| address.to_canonical());
        address.is_ok_and(|address| {
            address.is_loopback() || address.is_unspecified() || local.is_some_and(|own| own.to_canonical() == address)
        }) || host.eq_ignore_ascii_case("localhost")
            || settings.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    };
    let mut hosts = headers.chain(request.uri().authority().map(|authority| authority.as_str())).map(without_port);
    hosts.find(|host| !is_allowed(host)).map_or(Ok(()), |host| Err(Rejection::Host(text::name(host))))
}

fn without_port(authority: &str) -> &str {
    let split = authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    split.map_or(authority, |(host, _)| host)
}

/// The request's origin, if it has one.
pub(super) fn check_origin(settings: &Http, request: &Request) -> Result<Option<HeaderValue>, Rejection> {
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

/// The answer, if this is a preflight. A browser sends no credentials with one.
pub(super) fn preflight(request: &Request) -> Option<Response> {
    if request.method() != Method::OPTIONS {
        return None;
    }
    let mut response = body::empty(StatusCode::NO_CONTENT);
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, 600.into());
    // Whatever is asked for, since tools choose the names of their `Mcp-Param-*` headers.
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    headers.extend(asked.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
    Some(response)
}

pub(super) fn share_with(origin: HeaderValue, response: &mut Response) {
    let exposed = HeaderValue::from_static("Mcp-Session-Id, MCP-Protocol-Version, WWW-Authenticate, Retry-After");
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    headers.insert(header::VARY, HeaderValue::from_static("Origin"));
}
