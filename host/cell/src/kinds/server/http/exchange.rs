//! One request to the guest's handler, and its reply, which is as untrusted as the guest.

use super::endpoint::{Endpoint, ID};
use crate::instance::{ActiveCell, GuestCall, Linked, export};
use crate::kinds::server::message::Message;
use crate::kinds::server::received::{Received, Reply, number_of};
use bytes::Bytes;
use futures_util::future::{Either, select};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use serde_json::json;
use sse_stream::SseStream;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::unconstrained;
use toolcell_core::services::client::Notice;
use toolcell_core::{Fault, Reservation, lane, text};
use wasmtime::component::{Component, ComponentExportIndex};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{ErrorCode, Scheme};
use wasmtime_wasi_http::p2::body::HyperOutgoingBody;

/// A guest may go on for this long after its reply, to store something or to close its stream.
const GRACE: Duration = Duration::from_millis(500);

pub(in crate::kinds) struct Handler {
    linked: Arc<Linked>,
    handle: ComponentExportIndex,
}

struct Answer {
    status: StatusCode,
    session: Option<HeaderValue>,
    reply: Option<Reply>,
}

/// What follows a request. An instance can take another only if it has returned from this one.
#[derive(PartialEq)]
enum Then {
    NextRequest,
    End,
}

type Responded = Result<Response<HyperOutgoingBody>, ErrorCode>;

impl Handler {
    pub(in crate::kinds) fn of(component: &Component, linked: &Arc<Linked>) -> Option<Self> {
        let handle = export(component, Some("wasi:http/incoming-handler@0.2.0"), "handle")?;
        Some(Self { linked: linked.clone(), handle })
    }

    /// Sends a request to a fresh instance, after the handshake if it needs one.
    pub(super) async fn ask(
        &self,
        call: &GuestCall<'_>,
        endpoint: &Endpoint,
        message: &Message,
        mirrored: &[(&str, String)],
    ) -> Result<Reply, Fault> {
        let mut active = ActiveCell::open(&self.linked, call)?;
        let work = async {
            let mut session = None;
            if endpoint.needs_handshake {
                let initialize = endpoint.request(&Message::initialize(&endpoint.revision, &json!({})), &[], None)?;
                session = self.post(&mut active, call, initialize, Then::NextRequest).await?.session;
                let initialized = Message::new("notifications/initialized", json!({}));
                self.post(&mut active, call, endpoint.request(&initialized, &[], session.as_ref())?, Then::NextRequest)
                    .await?;
            }
            self.post(&mut active, call, endpoint.request(message, mirrored, session.as_ref())?, Then::End).await
        };
        let answer = work.await;
        let Answer { status, reply, .. } = active.finish(answer)?;
        reply.ok_or_else(|| {
            Fault::invalid_result(format_args!("HTTP status {} with no JSON-RPC reply", status.as_u16()))
        })
    }

    async fn post(
        &self,
        active: &mut ActiveCell<'_>,
        call: &GuestCall<'_>,
        request: Request<Vec<u8>>,
        then: Then,
    ) -> wasmtime::Result<Answer> {
        let _request_memory = call.scope.memory.reserve(request.body().len())?;
        let (store, instance) = active.instantiate().await?;
        let (sender, receiver) = oneshot::channel();
        let mut http = store.data_mut().http();
        let body = |bytes: Vec<u8>| {
            Full::new(Bytes::from(bytes)).map_err(|never| -> wasmtime_wasi_http::Error { match never {} })
        };
        let params = (http.new_incoming_request(Scheme::Http, request.map(body))?, http.new_response_outparam(sender)?);
        let handle = instance.get_typed_func::<_, ()>(&mut *store, self.handle)?;

        let has_returned = AtomicBool::new(false);
        let running = pin!(handle.call_async(store, params));
        // With no budget to run out of, a wait for the guest's output means that there is none.
        let reading = pin!(unconstrained(read(call, receiver, &has_returned)));
        match select(running, reading).await {
            Either::Left((returned, reading)) => {
                returned?;
                has_returned.store(true, Relaxed);
                Ok(reading.await?.0)
            }
            Either::Right((read, mut running)) => {
                // A guest whose stream is closed under it may trap, so the stream is read on for a while.
                let (answer, body) = read?;
                let drain = async {
                    body.into_data_stream().for_each(async |_| ()).await;
                    std::future::pending::<()>().await
                };
                let has_ended =
                    tokio::time::timeout(GRACE, async { drop(select(&mut running, pin!(drain)).await) }).await.is_ok();
                if !has_ended && then == Then::NextRequest {
                    running.await?;
                }
                Ok(answer)
            }
        }
    }
}

/// Also returns the rest of the body.
async fn read(
    call: &GuestCall<'_>,
    receiver: oneshot::Receiver<Responded>,
    has_returned: &AtomicBool,
) -> Result<(Answer, HyperOutgoingBody), Fault> {
    let response = until_returned(stream::once(receiver), has_returned).next().await.and_then(Result::ok);
    let response = response.ok_or_else(|| Fault::invalid_result("it sent no HTTP response"))?;
    let (head, mut body) =
        response.map_err(|code| Fault::invalid_result(format_args!("the HTTP error {code}")))?.into_parts();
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
fn until_returned<S: Stream + Unpin>(mut items: S, has_returned: &AtomicBool) -> impl Stream<Item = S::Item> + Unpin {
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
