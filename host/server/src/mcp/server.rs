//! Takes in the messages that a front has read.

use super::connection::{Cancellable, Changes};
use super::request::{Received, Refusal, host_fault};
use super::revisions::{INITIALIZE, ListCache};
use super::services::Services;
use super::state_signer::StateSigner;
use super::task_registry::TaskRegistry;
use super::tickets::Tickets;
use super::{Exchange, Outbox, Reply, Session, dispatch, methods};
use crate::catalog::Catalog;
use crate::config::Caller;
use crate::invoke::Invoker;
use crate::jsonrpc::{self, Error, Id, Incoming, Message, code};
use futures_util::future::{self, AbortHandle, Abortable, BoxFuture};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio_util::task::TaskTracker;
use toolcell_core::lane::{LARGE, SlowLane};
use toolcell_core::{Budget, Limits, Secret, Supervisor};
use tracing::Instrument;

pub(crate) struct McpServer {
    services: Arc<Services>,
    /// Pays for results that wait for the rest of their batch.
    batches: Arc<Budget>,
}

/// Ends with the reply, or with none if the request was cancelled. Dropping it cancels the request.
pub(crate) type Pending = BoxFuture<'static, Option<Reply>>;

impl McpServer {
    /// Replicas that share a `signing_key` can continue each other's input rounds.
    pub(crate) fn start(
        catalog: Catalog,
        invoker: Arc<Invoker>,
        limits: Limits,
        signing_key: Option<Secret>,
        slow_lane: SlowLane,
        supervisor: Supervisor,
    ) -> Arc<Self> {
        let batches = Budget::new(limits.max_output.0.saturating_mul(4));
        let searches = catalog.configs().borrow().inputs.searches;
        let services = Arc::new(Services {
            searches,
            tickets: Tickets::new(invoker.ledger()),
            tasks: TaskRegistry::new(&limits),
            requests: TaskTracker::new(),
            slow_lane,
            catalog,
            invoker,
            limits,
            supervisor,
            signer: StateSigner::new(signing_key),
            changes: Changes::new(),
            lists: ListCache::default(),
        });
        let shared = services.clone();
        services.supervisor.spawn("changes", async move {
            tokio::select! {
                () = shared.changes.follow(&shared.catalog) => {}
                () = shared.changes.follow_views(&shared.catalog) => {}
            }
        });
        Arc::new(Self { services, batches })
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.services.catalog
    }

    /// The requests that are not answered yet, and the tasks that run.
    pub(crate) fn requests(&self) -> &TaskTracker {
        &self.services.requests
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.services.limits
    }

    pub(crate) fn supervisor(&self) -> &Supervisor {
        &self.services.supervisor
    }

    /// The metrics in Prometheus's text format.
    pub(crate) fn metrics(&self) -> String {
        self.services.invoker.metrics()
    }

    /// Reads the config and the files again, and reopens the audit file.
    pub(crate) async fn reload(&self) {
        self.services.catalog.reload();
        self.services.invoker.reopen_audit_file().await;
    }

    /// Lets the work that calls have left come to its end. Then each idle instance of a server sees the end of its input,
    /// and can save what it has yet to.
    pub(crate) async fn stop_servers(&self) {
        tokio::select! {
            () = self.services.invoker.wait_for_pending_work(), if self.requests().is_empty() => {}
            () = self.out_of_time(), if self.requests().is_empty() => {}
            else => {}
        }
        self.services.invoker.stop_servers().await;
    }

    /// Parses a message. A large one is parsed away from the threads that answer requests.
    pub(crate) async fn parse(&self, bytes: Vec<u8>) -> Incoming {
        let max_depth = self.limits().max_depth.0;
        if bytes.len() <= LARGE {
            return jsonrpc::parse(bytes, max_depth);
        }
        let parsed = tokio::task::spawn_blocking(move || jsonrpc::parse(bytes, max_depth)).await;
        parsed.unwrap_or_else(|_| Incoming::One(Message::Invalid(None, host_fault("could not parse a message"))))
    }

    /// Takes in a message. Notifications and responses act at once, and need no reply.
    pub(crate) fn receive(&self, incoming: Incoming, exchange: Arc<Exchange>) -> Option<Pending> {
        match incoming {
            Incoming::One(message) => self.receive_one(message, exchange),
            Incoming::Batch(messages) => self.receive_batch(messages, exchange),
        }
    }

    /// Sends an older client its notices, until its session or the server ends.
    pub(crate) fn notify(
        &self,
        session: Arc<Session>,
        caller: Arc<Caller>,
        outbox: Outbox,
    ) -> impl Future<Output = ()> + use<> {
        methods::notify_session(&self.services, session, caller, outbox)
    }

    /// Ends when the server has been stopping for as long as calls may take to finish.
    pub(crate) async fn out_of_time(&self) {
        let limit = self.limits().shutdown_timeout;
        self.supervisor().stopping().await;
        tokio::time::sleep(limit.0).await;
        let count = self.requests().len();
        tracing::warn!("gave up on {count} requests after {limit}, the limit that `shutdown-timeout` sets");
    }

    fn receive_batch(&self, messages: Vec<Message>, exchange: Arc<Exchange>) -> Option<Pending> {
        let client = exchange.session.as_ref().and_then(|session| session.client());
        if !client.is_some_and(|client| client.revision.has_batches()) {
            let error = Error::invalid_request("only revision 2025-03-26 has batches; send one message at a time");
            return self.receive_one(Message::Invalid(None, error), exchange);
        }
        let start = |message| {
            let message = match message {
                Message::Request(request) if request.method == INITIALIZE => {
                    Message::Invalid(Some(request.id), Error::invalid_request("`initialize` cannot be part of a batch"))
                }
                other => other,
            };
            let id = if let Message::Request(request) = &message { Some(request.id.clone()) } else { None };
            Some(self.receive_one(message, exchange.clone())?.map(|reply| Some((id, reply?))))
        };
        let pending: FuturesUnordered<_> = messages.into_iter().filter_map(start).collect();
        if pending.is_empty() {
            return None;
        }
        let memory = self.batches.share(exchange.caller.id.as_ref()).empty_charge();
        Some(Reply::batch(pending.filter_map(future::ready), memory).boxed())
    }

    fn receive_one(&self, message: Message, exchange: Arc<Exchange>) -> Option<Pending> {
        let refuse = |id: Option<&Id>, refusal: Refusal| Some(future::ready(Some(refusal.reply(id))).boxed());
        match (message, &exchange.session) {
            (Message::Request(request), _) if self.requests().len() >= self.limits().requests_in_flight() => {
                let error = Error::new(code::UNAVAILABLE, "the server is busy: too many requests are waiting");
                refuse(Some(&request.id), error.into())
            }
            (Message::Request(request), _) => Some(self.answer(request, exchange)),
            (Message::Invalid(id, error), _) => refuse(id.as_ref(), Refusal::malformed(error)),
            (Message::Notification(notification), Some(session)) => {
                methods::notice(session, &notification);
                None
            }
            (Message::Response(Some(id), answer), Some(session)) => {
                session.deliver(&id, answer);
                None
            }
            (Message::Notification(_) | Message::Response(..), _) => None,
        }
    }

    fn answer(&self, message: jsonrpc::Request, exchange: Arc<Exchange>) -> Pending {
        let span = tracing::error_span!(
            "request",
            method = message.method.as_str(),
            request = message.id.json(),
            caller = exchange.caller.id.as_deref(),
        );
        let (cancel, registration) = AbortHandle::new_pair();
        let cancellable = exchange.session.as_ref().and_then(|it| Cancellable::register(it, &message.id, &cancel));
        let token = self.requests().token();
        let slow_lane = self.services.slow_lane.clone();
        let arrival =
            dispatch::enters_guest(&message.method).then(|| self.services.invoker.note_arrival(&exchange.caller));
        let arrival = arrival.flatten().into();
        let received = Arc::new(Received { services: self.services.clone(), exchange, message, cancel, arrival });
        Box::pin(async move {
            let _until_answered = (cancellable, token);
            let work = slow_lane.run(Box::pin(dispatch::handle(received.clone()).instrument(span)));
            match Abortable::new(AssertUnwindSafe(work).catch_unwind(), registration).await {
                Ok(Ok(reply)) => reply,
                Ok(Err(_panic)) => Some(Refusal::from(host_fault("panicked")).reply(Some(&received.message.id))),
                Err(_cancelled) => None,
            }
        })
    }
}
