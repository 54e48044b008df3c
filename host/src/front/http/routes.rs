//! Which path leads where, and what is checked on the way.

use super::oauth::METADATA_PATH;
use super::rejection::Rejection;
use super::{Front, Request, Response, body, endpoint, origins};
use http::{Method, StatusCode};
use std::net::IpAddr;

const TEXT: &str = "text/plain; charset=utf-8";
const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) async fn respond(front: &Front, local: Option<IpAddr>, request: Request) -> Response {
    let origin = match origins::check_origin(&front.settings, &request) {
        Ok(origin) => origin,
        Err(rejection) => return rejection.respond(),
    };
    let mut response = route(front, local, request).await.unwrap_or_else(Rejection::respond);
    if let Some(origin) = origin {
        origins::share_with(origin, &mut response);
    }
    response
}

async fn route(front: &Front, local: Option<IpAddr>, request: Request) -> Result<Response, Rejection> {
    let path = request.uri().path().trim_end_matches('/');
    let only_reads =
        || matches!(*request.method(), Method::GET | Method::HEAD).then_some(()).ok_or(Rejection::Method("GET, HEAD"));
    // Probes come under any name, and learn nothing.
    match path {
        "/healthz" => return only_reads().map(|()| body::whole(StatusCode::OK, TEXT, "ok\n")),
        "/readyz" => return only_reads().map(|()| readiness(front)),
        _ => origins::check_host(&front.settings, local, &request)?,
    }
    if let Some(response) = origins::preflight(&request) {
        return Ok(response);
    }
    match path {
        "/mcp" => {
            let caller = front.door.admit(request.headers()).await?;
            endpoint::respond(front, caller, request).await
        }
        "/metrics" => {
            only_reads()?;
            front.door.admit(request.headers()).await?;
            Ok(body::whole(StatusCode::OK, PROMETHEUS, front.server.metrics()))
        }
        _ if path.starts_with(METADATA_PATH) => {
            only_reads()?;
            let metadata = front.door.oauth.as_ref().ok_or(Rejection::NoSuchPath)?.metadata();
            Ok(body::whole(StatusCode::OK, body::JSON, metadata.to_string()))
        }
        _ => Err(Rejection::NoSuchPath),
    }
}

fn readiness(front: &Front) -> Response {
    let (status, state) = if front.server.supervisor.is_stopping() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if front.server.is_loaded() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "loading\n")
    };
    body::whole(status, TEXT, state)
}
