//! Extism's HTTP client. Each request goes to the server as one of `wasi:http` does, and so does each redirect.

use super::environment::{Caller, HostFailure};
use crate::sandbox::CellState;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use serde::Deserialize;
use std::collections::HashMap;
use toolcell_core::text;
use url::Url;
use wasmtime::Linker;
use wasmtime_wasi_http::{WasiBody, WasiHttpView};

/// Extism's client follows as many.
const MAX_REDIRECTS: usize = 10;
/// This bounds a request's URL and headers together.
const MAX_HEAD: usize = 64 * 1024;
/// A `HeaderMap` panics if it must grow past some thousands of entries.
const MAX_HEADERS: usize = 256;

#[derive(Deserialize)]
struct Head {
    url: String,
    method: Option<String>,
    #[serde(default, alias = "header")]
    headers: Option<HashMap<String, String>>,
}

struct Outgoing {
    url: Url,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
}

pub(super) fn link(linker: &mut Linker<CellState>, module: &str) -> wasmtime::Result<()> {
    linker.func_wrap_async(module, "http_request", |mut caller: Caller, (head, body): (u64, u64)| {
        Box::new(async move { request(caller.data_mut(), head, body).await })
    })?;
    linker.func_wrap(module, "http_status_code", |mut caller: Caller| u32::from(caller.data_mut().extism().status))?;
    linker.func_wrap(module, "http_headers", |mut caller: Caller| {
        let headers = caller.data_mut().extism().headers.clone();
        wasmtime::error::Ok(caller.data_mut().extism_memory().store(headers.as_bytes())?)
    })?;
    Ok(())
}

/// Gives the block with the response's body.
async fn request(state: &mut CellState, head: u64, body: u64) -> wasmtime::Result<u64> {
    let (head, body) = (state.extism_memory().take(head)?, state.extism_memory().take(body)?);
    let mut memory = state.scope().memory.reserve(body.len())?;
    let mut outgoing =
        Outgoing::parse(&head, body).map_err(|why| HostFailure(format!("its HTTP request is invalid: {why}")))?;
    for _ in 0..=MAX_REDIRECTS {
        let (head, mut body) = outgoing.send(state).await?.into_parts();
        if outgoing.follow(head.status, &head.headers) {
            continue;
        }
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let chunk = frame.map_err(|error| outgoing.failure(error))?.into_data().unwrap_or_default();
            memory.grow(chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        let headers = head.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        state.extism().status = head.status.as_u16();
        state.extism().headers = serde_json::Value::from_iter(headers).to_string();
        return Ok(state.extism_memory().store(&bytes)?);
    }
    Err(outgoing.failure("there are too many redirects").into())
}

impl Outgoing {
    fn parse(head: &[u8], body: Vec<u8>) -> anyhow::Result<Self> {
        anyhow::ensure!(head.len() <= MAX_HEAD, "its URL and headers are longer than {MAX_HEAD} bytes");
        let Head { url, method, headers } = serde_json::from_slice(head)?;
        let headers = headers.unwrap_or_default();
        anyhow::ensure!(headers.len() <= MAX_HEADERS, "it has more than {MAX_HEADERS} headers");
        let mut headers = HeaderMap::try_from(&headers)?;
        // Extism's client sends these two, and some APIs refuse a request without them.
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static("toolcell"));
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let method = method.map_or(Ok(Method::GET), |method| method.to_uppercase().parse())?;
        headers.remove(CONTENT_LENGTH);
        if !body.is_empty() || matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, body.len().into());
        }
        Ok(Self { url: url.parse()?, method, headers, body: body.into() })
    }

    async fn send(&self, state: &mut CellState) -> Result<Response<WasiBody>, HostFailure> {
        let body = Full::new(self.body.clone()).map_err(|never| match never {}).boxed_unsync();
        let request = Request::builder().method(&self.method).uri(&self.url[..url::Position::AfterQuery]).body(body);
        let mut request = request.map_err(|error| self.failure(error))?;
        *request.headers_mut() = self.headers.clone();
        let sent = state.http().hooks.send_request(request, None, Box::new(async { Ok(()) }));
        Ok(Box::into_pin(sent).await.map_err(|error| self.failure(error))?.0)
    }

    /// Turns into the request that a redirect asks for, if the response is one.
    fn follow(&mut self, status: StatusCode, headers: &HeaderMap) -> bool {
        let location = headers.get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(next) = location.and_then(|location| self.url.join(location.to_str().ok()?).ok()) else {
            return false;
        };
        if next.origin() != self.url.origin() {
            [AUTHORIZATION, COOKIE].into_iter().for_each(|name| drop(self.headers.remove(name)));
        }
        if status.as_u16() <= 303 && self.method != Method::HEAD {
            (self.method, self.body) = (Method::GET, Bytes::new());
            [CONTENT_LENGTH, CONTENT_TYPE].into_iter().for_each(|name| drop(self.headers.remove(name)));
        }
        self.url = next;
        true
    }

    /// It names only the origin, as the rest of a URL may hold a key.
    fn failure(&self, why: impl std::fmt::Display) -> HostFailure {
        HostFailure(text::line(
            &format!("its HTTP request to {} failed: {why}", self.url.origin().ascii_serialization()),
            500,
        ))
    }
}
