//! Server-sent events.

use super::{Response, body};
use crate::mcp::Drain;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use std::time::Duration;

/// Well under the minute after which proxies close a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// `first`, then what comes through `drain` until `last` is ready, and then that.
///
/// `last` is dropped when the client goes away. It is polled only while the client reads.
pub(super) fn stream(
    first: Option<Vec<u8>>,
    drain: Drain,
    last: impl Future<Output = Option<Bytes>> + Send + 'static,
) -> Response {
    // Some proxies hold the headers back until there is a byte of the body.
    let opening = first.map_or(vec![COMMENT], |message| event(message.into()).into());
    let rest = stream::unfold(Some((drain, Box::pin(last))), async |state| {
        let (mut drain, mut last) = state?;
        let pieces = tokio::select! {
            biased;
            Some(message) = drain.next() => event(message.into()).into(),
            last = &mut last => {
                let messages = std::iter::from_fn(|| drain.try_next()).map(Bytes::from).chain(last);
                return Some((messages.flat_map(event).collect(), None));
            }
            () = tokio::time::sleep(KEEP_ALIVE) => vec![COMMENT],
        };
        Some((pieces, Some((drain, last))))
    });
    body::events(stream::iter([opening]).chain(rest).flat_map(stream::iter).boxed())
}

pub(super) fn only(message: Option<Bytes>) -> Response {
    body::events(stream::iter(message.into_iter().flat_map(event)).boxed())
}

/// A message holds no line break, so it is one `data` line.
fn event(message: Bytes) -> [Bytes; 3] {
    [Bytes::from_static(b"event: message\ndata: "), message, Bytes::from_static(b"\n\n")]
}
