//! Finds the reply in a guest's HTTP response, which is as untrusted as the guest.

use super::endpoint::ID;
use crate::instance::GuestCall;
use crate::kinds::server::received::{Received, Reply, number_of};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use http_body_util::BodyExt;
use sse_stream::SseStream;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use toolcell_core::services::client::Notice;
use toolcell_core::{Fault, Reservation, lane, text};
use wasmtime_wasi_http::WasiBody;

pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) session: Option<HeaderValue>,
    pub(super) reply: Option<Reply>,
}

/// Also returns the rest of the body.
pub(super) async fn read(
    call: &GuestCall<'_>,
    response: Response<WasiBody>,
    has_returned: &AtomicBool,
) -> Result<(Answer, WasiBody), Fault> {
    let (head, mut body) = response.into_parts();
    let mut memory = call.scope.memory.empty_reservation();
    // A body that is dropped and not finished ends in an error, and has arrived all the same.
    let chunks = until_returned((&mut body).into_data_stream(), has_returned)
        .scan((), |(), chunk| std::future::ready(chunk.ok()));
    let chunks = chunks.map(|chunk| pay(call, &mut memory, chunk));
    let is_stream = head.headers.get(CONTENT_TYPE).is_some_and(|ty| ty.as_bytes().starts_with(b"text/event-stream"));
    let reply = if is_stream { read_events(call, chunks).await? } else { read_json(call, chunks).await? };
    Ok((Answer { status: head.status, session: head.headers.get("mcp-session-id").cloned(), reply }, body))
}

/// Ends when the guest has returned and nothing more is ready. A guest may return without finishing what it began.
pub(super) fn until_returned<S: Stream + Unpin>(
    mut items: S,
    has_returned: &AtomicBool,
) -> impl Stream<Item = S::Item> + Unpin {
    stream::poll_fn(move |context| match items.poll_next_unpin(context) {
        Poll::Pending if has_returned.load(Relaxed) => Poll::Ready(None),
        polled => polled,
    })
}

/// Each byte is held once as it came and once as a part of a reply.
fn pay(call: &GuestCall, memory: &mut Reservation, chunk: Bytes) -> Result<Bytes, Fault> {
    if memory.bytes() / 2 + chunk.len() > call.scope.limits().max_output.0 {
        return Err(Fault::too_much_output(call.scope.limits()));
    }
    memory.grow(2 * chunk.len()).map(|()| chunk)
}

async fn read_json(
    call: &GuestCall<'_>,
    mut chunks: impl Stream<Item = Result<Bytes, Fault>> + Unpin,
) -> Result<Option<Reply>, Fault> {
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        bytes.extend_from_slice(&chunk);
    }
    lane::before_work_on(bytes.len()).await;
    Ok(str::from_utf8(&bytes).ok().and_then(|json| receive(call, json)))
}

async fn read_events(
    call: &GuestCall<'_>,
    chunks: impl Stream<Item = Result<Bytes, Fault>> + Unpin,
) -> Result<Option<Reply>, Fault> {
    let mut events = pin!(SseStream::from_bytes_stream(chunks));
    while let Some(event) = events.next().await {
        let data = event.map_err(|error| match error {
            sse_stream::Error::Body(error) => error.downcast().map_or_else(Fault::invalid_result, |fault| *fault),
            other => Fault::invalid_result(format_args!(
                "its event stream cannot be read: {}",
                text::line(&other.to_string(), 200)
            )),
        })?;
        let data = data.data.unwrap_or_default();
        lane::before_work_on(data.len()).await;
        if let Some(reply) = receive(call, &data) {
            return Ok(Some(reply));
        }
    }
    Ok(None)
}

/// Gives the reply if this is it. Progress and log messages go on to the client, and anything else is dropped.
fn receive(call: &GuestCall, json: &str) -> Option<Reply> {
    let received = Received::parse(json)?;
    if let (Some((notice @ (Notice::Progress { .. } | Notice::Log { .. }), _)), Some(services)) =
        (received.notice(), &call.services)
    {
        services.notify(notice);
    }
    // An error about a request that could not be read has no id.
    let is_ours = |reply: &Reply| received.id.map_or(reply.is_err(), |id| number_of(id) == Some(ID));
    received.reply().filter(|reply| received.method.is_none() && is_ours(reply))
}
