//! Which path leads where, and what is checked on the way.

use super::auth::{Authenticator, METADATA_PATH};
use super::extract::Authenticated;
use super::media::JSON;
use super::rejection::Rejection;
use super::state::HttpState;
use super::{endpoint, origins};
use crate::config::{Caller, Http};
use crate::mcp::McpServer;
use axum::Router;
use axum::extract::State;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use http::header::CONTENT_TYPE;
use http::{StatusCode, Uri};
use std::sync::Arc;

const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) fn app(state: Arc<HttpState>) -> Router {
    // Probes come under any host name, and learn nothing.
    let probes = Router::new()
        .route("/healthz", read_only(get("ok\n")))
        .route("/readyz", read_only(get(readiness)))
        .layer(from_fn_with_state(state.clone(), origins::check_origin));
    Router::new()
        .route("/mcp", mcp())
        .route("/metrics", read_only(get(metrics)))
        .route(METADATA_PATH, read_only(get(metadata)))
        .route(&format!("{METADATA_PATH}/{{*resource}}"), read_only(get(metadata)))
        .fallback(async || Rejection::NoSuchPath)
        .layer(from_fn_with_state(state.clone(), origins::check_origin_and_host))
        .merge(probes)
        .with_state(state)
}

/// The endpoint alone, for another program's router. That program says who is calling.
pub(crate) fn mounted_endpoint<S: Clone + Send + Sync + 'static>(
    server: Arc<McpServer>,
    settings: Http,
    identify: impl Fn(&http::request::Parts) -> Option<Caller> + Send + Sync + 'static,
) -> MethodRouter<S> {
    let state = Arc::new(HttpState::new(server, settings, Authenticator::by_embedder(Box::new(identify)), false));
    mcp().layer(from_fn_with_state(state.clone(), origins::check_origin_and_host)).with_state(state)
}

fn mcp() -> MethodRouter<Arc<HttpState>> {
    let served = post(endpoint::post).get(endpoint::listen).delete(endpoint::end_session);
    served.head(endpoint::other_method).fallback(endpoint::other_method)
}

/// `/mcp/` means `/mcp`. tower-http would trim leading slashes too, which lets `//metrics` past a proxy's filter.
pub(super) fn trim_trailing_slashes(uri: &mut Uri) {
    if uri.path().ends_with('/')
        && let Ok(path) = uri.path().trim_end_matches('/').parse()
    {
        let mut parts = uri.clone().into_parts();
        parts.path_and_query = Some(path);
        *uri = Uri::from_parts(parts).unwrap_or_default();
    }
}

fn read_only(route: MethodRouter<Arc<HttpState>>) -> MethodRouter<Arc<HttpState>> {
    route.fallback(async || Rejection::Method("GET, HEAD"))
}

/// A refused edit leaves the status as it is, or one bad config would take every replica out of service.
async fn readiness(State(state): State<Arc<HttpState>>) -> (StatusCode, String) {
    let catalog = state.server.catalog();
    let (status, word) = if state.server.supervisor().is_stopping() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping")
    } else if catalog.now().settled {
        (StatusCode::OK, "ready")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "loading")
    };
    let flag = if catalog.config_has(|config| config.is_partly_unapplied()) { "config-edit-refused\n" } else { "" };
    (status, format!("{word}\n{flag}"))
}

async fn metrics(request: Authenticated) -> impl IntoResponse {
    ([(CONTENT_TYPE, PROMETHEUS)], request.state.server.metrics())
}

async fn metadata(State(state): State<Arc<HttpState>>) -> Result<impl IntoResponse, Rejection> {
    let metadata = state.authenticator.metadata().ok_or(Rejection::NoSuchPath)?;
    Ok(([(CONTENT_TYPE, JSON)], metadata.to_string()))
}
