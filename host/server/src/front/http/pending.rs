//! A request between its arrival and its response.

use super::events;
use super::extract::Authenticated;
use super::media::{Accepts, json_response};
use super::sessions::Lease;
use super::state::HttpState;
use crate::config::Caller;
use crate::jsonrpc::{self, Error, Id, code};
use crate::mcp::{Drain, Outgoing, Pending, Reply, ReplyStatus};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode, header};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::Charge;
use toolcell_core::lane::LARGE;

/// A reply whose memory is paid for. There is none if the request was cancelled.
type ChargedReply = Option<(Bytes, ReplyStatus)>;

/// It is dropped when the client goes away. That cancels the request, unless it is part of a session.
pub(super) struct PendingResponse {
    /// This is `None` once it has ended.
    reply: Option<BoxFuture<'static, ChargedReply>>,
    outlives_client: bool,
}

impl PendingResponse {
    /// `charges` are held until there is a reply.
    pub(super) fn new(
        client: &Authenticated,
        id: Option<Id>,
        pending: Pending,
        lease: Option<Lease>,
        charges: [Option<Charge>; 2],
    ) -> Self {
        let state = client.state.clone();
        let caller = client.caller.clone();
        let outlives_client = lease.is_some();
        let reply = pending.map(move |reply| {
            drop((lease, charges));
            reply.map(|reply| buffer(reply, &state, &caller, id))
        });
        Self { reply: Some(reply.boxed()), outlives_client }
    }

    /// The reply alone if it comes first, or else a stream that ends with it or at `cut_off`.
    pub(super) async fn respond(
        mut self,
        state: &HttpState,
        drain: Option<Drain>,
        accepts: &Accepts,
        cut_off: &CancellationToken,
    ) -> Response {
        let Some(mut drain) = drain else { return without_stream(state, self.wait().await, accepts) };
        let first = tokio::select! {
            biased;
            reply = self.wait() => {
                return match drain.try_next() {
                    Some(first) => events::stream(Some(first), drain, cut_off, async { Some(reply?.0) }),
                    None => without_stream(state, reply, accepts),
                };
            }
            first = reason_to_stream(&mut drain) => first,
        };
        // The call goes on in a task, so that it does not hold its slot for as long as the client reads slowly.
        let task = AbortOnDropHandle::new(tokio::spawn(async move { self.wait().await }));
        events::stream(first, drain, cut_off, async { Some(task.await.ok()??.0) })
    }

    async fn wait(&mut self) -> ChargedReply {
        let reply = self.reply.as_mut()?.await;
        self.reply = None;
        reply
    }
}

impl Drop for PendingResponse {
    fn drop(&mut self) {
        if let Some(reply) = self.reply.take().filter(|_| self.outlives_client && !std::thread::panicking())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(reply);
        }
    }
}

/// Ends with the first message, or with none once the call has been silent for so long that a proxy may give up.
///
/// A stream's status is 200, so a call that is still queued must not start one: it may yet need its 503.
async fn reason_to_stream(drain: &mut Drain) -> Option<Outgoing> {
    let mut patience = events::KEEP_ALIVE;
    loop {
        match tokio::time::timeout(patience, drain.next()).await {
            Ok(Some(first)) => return Some(first),
            Ok(None) => return std::future::pending().await,
            Err(_) if drain.is_admitted() => return None,
            Err(_) => patience = Duration::from_secs(1),
        }
    }
}

fn without_stream(state: &HttpState, reply: ChargedReply, accepts: &Accepts) -> Response {
    let Some((bytes, status)) = reply else {
        return if accepts.names_events { events::only(None) } else { StatusCode::ACCEPTED.into_response() };
    };
    let retry_after = |seconds: u64| Some((header::RETRY_AFTER, HeaderValue::from(seconds)));
    let (status, header) = match status {
        ReplyStatus::Answered if !accepts.json => return events::only(Some(bytes)),
        ReplyStatus::Answered => (StatusCode::OK, None),
        ReplyStatus::Malformed => (StatusCode::BAD_REQUEST, None),
        ReplyStatus::NoSuchMethod => (StatusCode::NOT_FOUND, None),
        ReplyStatus::Throttled(seconds) => (StatusCode::TOO_MANY_REQUESTS, retry_after(seconds)),
        ReplyStatus::Busy => (StatusCode::SERVICE_UNAVAILABLE, retry_after(1)),
        ReplyStatus::LacksScope(scopes) => {
            let challenge = state.authenticator.step_up_challenge(&scopes).parse().ok();
            (StatusCode::FORBIDDEN, challenge.map(|challenge| (header::WWW_AUTHENTICATE, challenge)))
        }
    };
    let mut response = json_response(status, bytes);
    response.headers_mut().extend(header);
    response
}

/// A large reply counts against `max-buffered` until its last byte is sent.
fn buffer(reply: Reply, state: &HttpState, caller: &Caller, id: Option<Id>) -> (Bytes, ReplyStatus) {
    let Reply { bytes, status, .. } = reply;
    if bytes.len() <= LARGE {
        return (bytes.into(), status);
    }
    if let Some(_charge) = state.buffered.share(caller.id.as_ref()).charge(bytes.len()) {
        return (Bytes::from_owner(ChargedBytes { bytes, _charge }), status);
    }
    // The status is not 503, because the call has run and a proxy must not send it again.
    let limit = state.settings.max_buffered;
    let why = format!("the call ran, but its reply found no room in this caller's share of {limit} (`max-buffered`)");
    (jsonrpc::failure(id.as_ref(), &Error::new(code::INTERNAL_ERROR, why)).into(), ReplyStatus::Answered)
}

struct ChargedBytes {
    bytes: Vec<u8>,
    _charge: Charge,
}

impl AsRef<[u8]> for ChargedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
