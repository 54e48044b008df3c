//! The body of a request or of a response.

use bytes::Bytes;
use futures_util::stream::{BoxStream, Peekable};
use futures_util::{StreamExt, TryStreamExt, future};
use http::{HeaderValue, Method, header};
use std::pin::Pin;
use std::time::Duration;
use toolcell_core::services::http::HttpFailure;

/// A guest may wait for the response before it writes, so the head cannot wait for the body for ever.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) type Body = BoxStream<'static, Result<Bytes, HttpFailure>>;

/// A guest's library often opens a body only to close it again. This gives `None` for such a one.
///
/// Then a method that expects one gets `Content-Length: 0`, because some
/// servers answer 411 both to a chunked body and to none (RFC 9110, 8.6).
pub(super) async fn unless_empty(head: &mut http::request::Parts, body: Option<Body>) -> Option<Peekable<Body>> {
    let mut is_empty = body.is_none();
    let body = body.unwrap_or_else(|| futures_util::stream::empty().boxed());
    let mut chunks = body.try_filter(|bytes| future::ready(!bytes.is_empty())).boxed().peekable();
    let has_length = head.headers.contains_key(header::CONTENT_LENGTH);
    if !is_empty && !has_length && !matches!(head.method, Method::GET | Method::HEAD) {
        is_empty = matches!(tokio::time::timeout(PATIENCE, Pin::new(&mut chunks).peek()).await, Ok(None));
    }
    if is_empty && matches!(head.method, Method::POST | Method::PUT | Method::PATCH) {
        head.headers.insert(header::CONTENT_LENGTH, HeaderValue::from_static("0"));
    }
    (!is_empty).then_some(chunks)
}
