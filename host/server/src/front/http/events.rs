//! Server-sent events.
//!
//! axum's `Sse` would copy each message, and a large reply is paid for only as long as its own bytes live.

use super::media::EVENTS;
use crate::mcp::{Drain, Outgoing};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName};
use std::convert::Infallible;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// This is well under the minute after which proxies close a silent connection.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// Sends `first`, then what comes through `drain` until `last` is ready, and then that.
///
/// `last` is dropped when the client goes away, or at `cut_off`. It is polled only while the client reads.
pub(super) fn stream(
    first: Option<Outgoing>,
    drain: Drain,
    cut_off: &CancellationToken,
    last: impl Future<Output = Option<Bytes>> + Send + 'static,
) -> Response {
    // Some proxies hold the headers back until there is a byte of the body.
    let opening = first.map_or(vec![COMMENT], |message| event(message.bytes.into()).into());
    let rest = stream::unfold(Some((drain, cut_off.child_token(), Box::pin(last))), async |state| {
        let (mut drain, cut_off, mut last) = state?;
        let pieces = tokio::select! {
            biased;
            () = cut_off.cancelled() => return None,
            Some(message) = drain.next() => event(message.bytes.into()).into(),
            last = &mut last => {
                let messages = std::iter::from_fn(|| drain.try_next()).map(|message| message.bytes.into()).chain(last);
                return Some((messages.flat_map(event).collect(), None));
            }
            () = tokio::time::sleep(KEEP_ALIVE) => vec![COMMENT],
        };
        Some((pieces, Some((drain, cut_off, last))))
    });
    respond(stream::iter([opening]).chain(rest).flat_map(stream::iter))
}

pub(super) fn only(message: Option<Bytes>) -> Response {
    respond(stream::iter(message.into_iter().flat_map(event)))
}

fn respond(pieces: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let headers = [
        (CONTENT_TYPE, EVENTS),
        (CACHE_CONTROL, "no-cache, no-transform"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(pieces.map(Ok::<_, Infallible>))).into_response()
}

/// A message holds no line break, so it is one `data` line.
fn event(message: Bytes) -> [Bytes; 3] {
    [Bytes::from_static(b"event: message\ndata: "), message, Bytes::from_static(b"\n\n")]
}
