//! The protocol: one core that both fronts hand their messages to.
//!
//! Handlers produce the newest revision's form, and [`lower`] alone knows how older ones differ.

mod audit;
mod call;
mod changes;
mod client;
mod dispatch;
mod lists;
mod lower;
mod metrics;
mod mirror;
mod outbox;
mod params;
mod port;
mod questions;
mod rate;
mod record;
mod reply;
mod revision;
mod rounds;
mod session;
mod targets;

pub use audit::Audit;
pub use outbox::{Drain, Outbox};
pub use reply::{Reply, Verdict};
pub use revision::{Era, is_subscription, is_tool_call, opens_session};
pub use session::Session;

use crate::budget::Budget;
use crate::caller::Caller;
use crate::catalog::Catalog;
use crate::config::{Limits, Secret};
use crate::jsonrpc::{self, Error, Incoming, Message, code};
use crate::lane::Lane;
use crate::sandbox::Admission;
use crate::supervisor::Supervisor;
use futures_util::future::{self, AbortHandle, Abortable, BoxFuture};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use reply::Refusal;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio_util::task::TaskTracker;

/// Requests that wait for something other than a slot: a load, an answer, or a change.
const MAX_OTHERWISE_WAITING: usize = 4096;

pub struct Server {
    pub catalog: Catalog,
    pub limits: Limits,
    pub supervisor: Supervisor,
    /// Holds a token for each request that is not answered yet.
    pub requests: TaskTracker,
    lane: Lane,
    admission: Arc<Admission>,
    /// For results that wait for the rest of their batch.
    batches: Arc<Budget>,
    rate: rate::Limiter,
    signer: rounds::Signer,
    changes: changes::Changes,
    lists: lists::Cache,
    metrics: Option<metrics::Metrics>,
    audit: Option<Audit>,
}

/// What a server may have beyond its tools.
#[derive(Default)]
pub struct Extras {
    pub signing_key: Option<Secret>,
    pub metrics: bool,
    pub audit: Option<Audit>,
}

/// What a front knows about a message.
pub struct Exchange {
    pub caller: Arc<Caller>,
    /// The stdio connection, or an older client's HTTP session.
    pub session: Option<Arc<Session>>,
    /// Takes what is sent before the reply. `None` if the client can take the reply alone.
    pub outbox: Option<Outbox>,
    /// What a call counts against while it keeps an HTTP response open for the client's answer.
    pub streams: Option<Arc<Budget>>,
    /// `None` on stdio.
    pub headers: Option<http::HeaderMap>,
}

/// Ends with the reply, or with none if the request was cancelled. Dropping it cancels the request.
pub type Pending = BoxFuture<'static, Option<Reply>>;

impl Server {
    pub fn start(catalog: Catalog, limits: Limits, lane: Lane, supervisor: Supervisor, extras: Extras) -> Arc<Self> {
        let server = Arc::new(Self {
            admission: Admission::new(&limits),
            batches: Budget::new(limits.max_output.0.saturating_mul(4)),
            rate: rate::Limiter::new(limits.caller_rate),
            signer: rounds::Signer::new(extras.signing_key),
            changes: changes::Changes::new(),
            lists: lists::Cache::default(),
            metrics: extras.metrics.then(metrics::Metrics::new),
            audit: extras.audit,
            requests: TaskTracker::new(),
            catalog,
            limits,
            supervisor,
            lane,
        });
        server.supervisor.spawn("changes", changes::announce(server.clone()));
        server
    }

    /// Parses a message, a large one away from the threads that answer requests.
    pub async fn parse(&self, bytes: Vec<u8>) -> Incoming {
        let max_depth = self.limits.max_depth.0;
        if bytes.len() <= crate::lane::LARGE {
            return jsonrpc::parse(bytes, max_depth);
        }
        let parsed = tokio::task::spawn_blocking(move || jsonrpc::parse(bytes, max_depth)).await;
        parsed
            .unwrap_or_else(|_| Incoming::One(Message::Invalid(None, record::host_fault("could not parse a message"))))
    }

    /// Takes in a message. Notifications and responses act at once, and need no reply.
    pub fn receive(self: &Arc<Self>, incoming: Incoming, exchange: Arc<Exchange>) -> Option<Pending> {
        let messages = match incoming {
            Incoming::One(message) => return self.receive_one(message, exchange),
            Incoming::Batch(messages) => messages,
        };
        if !exchange
            .session
            .as_ref()
            .and_then(|session| session.client())
            .is_some_and(|client| client.revision.has_batches())
        {
            let error = Error::invalid_request("only revision 2025-03-26 has batches; send one message at a time");
            return self.receive_one(Message::Invalid(None, error), exchange);
        }
        let member = |message| {
            let message = match message {
                Message::Request(request) if request.method == revision::INITIALIZE => {
                    Message::Invalid(Some(request.id), Error::invalid_request("`initialize` cannot be part of a batch"))
                }
                other => other,
            };
            let id = if let Message::Request(request) = &message { Some(request.id.clone()) } else { None };
            Some(self.receive_one(message, exchange.clone())?.map(|reply| Some((id, reply?))))
        };
        let pending: FuturesUnordered<_> = messages.into_iter().filter_map(member).collect();
        let (held, is_empty) = (self.batches.account(exchange.caller.id.clone()).open(), pending.is_empty());
        (!is_empty).then(|| Reply::batch(pending.filter_map(future::ready), held).boxed())
    }

    /// Whether every file that was there at the start has loaded or failed.
    pub fn is_loaded(&self) -> bool {
        self.catalog.now().settled
    }

    /// Ends when the server has been stopping for as long as calls may take to finish.
    pub async fn out_of_time(&self) {
        let limit = self.limits.shutdown_timeout;
        self.supervisor.stopping().await;
        tokio::time::sleep(limit.0).await;
        tracing::warn!(
            "gave up on {} requests after {limit}, the limit that `shutdown-timeout` sets",
            self.requests.len()
        );
    }

    /// The metrics in Prometheus's text format.
    pub fn metrics(&self) -> String {
        self.metrics.as_ref().map(|metrics| metrics.render(self)).unwrap_or_default()
    }

    fn receive_one(self: &Arc<Self>, message: Message, exchange: Arc<Exchange>) -> Option<Pending> {
        let refuse = |id: Option<&jsonrpc::Id>, refusal: Refusal| Some(future::ready(Some(refusal.reply(id))).boxed());
        match (message, &exchange.session) {
            (Message::Request(request), _) if self.requests.len() >= max_requests(&self.limits) => refuse(
                Some(&request.id),
                Error::new(code::UNAVAILABLE, "the server is busy: too many requests are waiting").into(),
            ),
            (Message::Request(request), _) => Some(self.answer(request, exchange)),
            (Message::Invalid(id, error), _) => refuse(id.as_ref(), Refusal::malformed(error)),
            (Message::Notification(notification), Some(session)) => {
                session.notice(&notification);
                None
            }
            (Message::Response(Some(id), answer), Some(session)) => {
                session.deliver(&id, answer);
                None
            }
            (Message::Notification(_) | Message::Response(..), _) => None,
        }
    }

    fn answer(self: &Arc<Self>, message: jsonrpc::Request, exchange: Arc<Exchange>) -> Pending {
        let (cancel, registration) = AbortHandle::new_pair();
        let received = Arc::new(dispatch::Received { server: self.clone(), exchange, message, cancel });
        let (running, token) = (session::Running::register(&received), self.requests.token());
        Box::pin(async move {
            let _until_answered = (running, token);
            let work = received.server.lane.run(Box::pin(dispatch::handle(received.clone())));
            match Abortable::new(AssertUnwindSafe(work).catch_unwind(), registration).await {
                Ok(Ok(reply)) => Some(reply),
                Ok(Err(_panic)) => {
                    Some(Refusal::from(record::host_fault("panicked")).reply(Some(&received.message.id)))
                }
                Err(_cancelled) => None,
            }
        })
    }
}

fn max_requests(limits: &Limits) -> usize {
    limits.max_calls.0 + limits.max_queue.0 + MAX_OTHERWISE_WAITING
}
