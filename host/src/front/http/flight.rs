//! A request between its arrival and its response.

use super::media::Accepts;
use super::sessions::Lease;
use super::{Front, Response, body, events};
use crate::budget::{Budget, Charge};
use crate::caller::Caller;
use crate::config::Size;
use crate::jsonrpc::{self, Error, Id, code};
use crate::lane::LARGE;
use crate::mcp::{Drain, Pending, Reply, Verdict};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{StatusCode, header};
use std::sync::Arc;
use tokio_util::task::AbortOnDropHandle;

type Landed = Option<(Bytes, Verdict)>;

/// It is dropped when the client goes away. That cancels the request, unless it is part of a session.
pub(super) struct Flight {
    /// `None` once it has ended.
    reply: Option<BoxFuture<'static, Landed>>,
    outlives_client: bool,
}

impl Flight {
    /// `charges` are held until there is a reply.
    pub(super) fn new(
        front: &Front,
        caller: &Caller,
        id: Option<Id>,
        pending: Pending,
        lease: Option<Lease>,
        charges: [Option<Charge>; 2],
    ) -> Self {
        let (budget, limit, owner) = (front.buffered.clone(), front.settings.max_buffered, caller.id.clone());
        let outlives_client = lease.is_some();
        let reply = pending.map(move |reply| {
            drop((lease, charges));
            reply.map(|reply| hold(reply, &budget, owner, limit, id))
        });
        Self { reply: Some(reply.boxed()), outlives_client }
    }

    /// The reply alone if it comes first, or else a stream that ends with it.
    pub(super) async fn land(mut self, mut drain: Option<Drain>, accepts: &Accepts) -> Response {
        let first = async { drain.as_mut()?.next().await };
        let (first, landed) = tokio::select! {
            biased;
            landed = self.wait() => (drain.as_mut().and_then(Drain::try_next), Some(landed)),
            Some(first) = first => (Some(first), None),
        };
        match (first.zip(drain), landed) {
            (None, landed) => alone(landed.flatten(), accepts),
            (Some((first, drain)), Some(landed)) => events::stream(Some(first), drain, async { Some(landed?.0) }),
            (Some((first, drain)), None) => {
                // In a task, so that the call does not hold its slot for as long as the client reads slowly.
                let task = AbortOnDropHandle::new(tokio::spawn(async move { self.wait().await }));
                events::stream(Some(first), drain, async { Some(task.await.ok()??.0) })
            }
        }
    }

    async fn wait(&mut self) -> Landed {
        let landed = self.reply.as_mut()?.await;
        self.reply = None;
        landed
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        if let Some(reply) = self.reply.take().filter(|_| self.outlives_client && !std::thread::panicking())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(reply);
        }
    }
}

fn alone(landed: Landed, accepts: &Accepts) -> Response {
    let Some((bytes, verdict)) = landed else {
        // It was cancelled, and gets no reply.
        return if accepts.names_events { events::only(None) } else { body::empty(StatusCode::ACCEPTED) };
    };
    let (status, retry_after) = match verdict {
        Verdict::Answered if !accepts.json => return events::only(Some(bytes)),
        Verdict::Answered => (StatusCode::OK, None),
        Verdict::Malformed => (StatusCode::BAD_REQUEST, None),
        Verdict::NoSuchMethod => (StatusCode::NOT_FOUND, None),
        Verdict::Throttled(seconds) => (StatusCode::TOO_MANY_REQUESTS, Some(seconds)),
        Verdict::Busy => (StatusCode::SERVICE_UNAVAILABLE, Some(1)),
    };
    let mut response = body::whole(status, body::JSON, bytes);
    if let Some(seconds) = retry_after {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    response
}

/// A large reply counts against `max-buffered` until its last byte is sent.
fn hold(reply: Reply, budget: &Arc<Budget>, owner: Option<Arc<str>>, limit: Size, id: Option<Id>) -> (Bytes, Verdict) {
    struct Charged {
        bytes: Vec<u8>,
        _charge: Charge,
    }

    impl AsRef<[u8]> for Charged {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    let Reply { bytes, verdict } = reply;
    if bytes.len() <= LARGE {
        return (bytes.into(), verdict);
    }
    if let Some(_charge) = budget.account(owner).charge(bytes.len()) {
        return (Bytes::from_owner(Charged { bytes, _charge }), verdict);
    }
    // Not 503: the call has run, and a proxy must not send it again.
    let why = format!("the call ran, but its reply found no room in this caller's share of {limit} (`max-buffered`)");
    (jsonrpc::failure(id.as_ref(), &Error::new(code::INTERNAL_ERROR, why)).into(), Verdict::Answered)
}
