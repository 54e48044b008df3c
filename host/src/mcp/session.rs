//! What lasts from one message to the next: a stdio connection, or an older client's HTTP session.

use super::changes::Uris;
use super::client::Client;
use super::dispatch::Received;
use super::params::Params;
use crate::json::Slice;
use crate::jsonrpc::{Id, Request};
use ahash::HashMap;
use futures_util::future::AbortHandle;
use parking_lot::Mutex;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

const MAX_SUBSCRIPTIONS: usize = 32;

type Answer = Result<String, String>;

pub struct Session {
    pub(super) state: Mutex<State>,
    /// For `subscriptions/listen` on stdio.
    pub(super) subscriptions: Semaphore,
    closed: CancellationToken,
}

#[derive(Default)]
pub(super) struct State {
    /// Set by `initialize`.
    pub(super) client: Option<Client>,
    pub(super) subscribed: Uris,
    running: HashMap<Id, AbortHandle>,
    /// Each with the most bytes that its answer may have.
    questions: HashMap<Id, (oneshot::Sender<Answer>, usize)>,
    questions_asked: u64,
}

/// Keeps a request within reach of a cancellation.
pub(super) struct Running(Arc<Received>);

/// A request of ours that the client has yet to answer.
pub(super) struct Open<'a> {
    session: &'a Session,
    pub(super) id: Id,
    pub(super) answer: oneshot::Receiver<Answer>,
}

impl Session {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            subscriptions: Semaphore::new(MAX_SUBSCRIPTIONS),
            closed: CancellationToken::new(),
        })
    }

    pub fn is_initialized(&self) -> bool {
        self.client().is_some()
    }

    /// The client will send nothing more. Its calls go on, but nothing waits for it any longer.
    pub fn close(&self) {
        self.closed.cancel();
    }

    pub async fn closed(&self) {
        self.closed.cancelled().await;
    }

    pub(super) fn client(&self) -> Option<Client> {
        self.state.lock().client
    }

    /// Of all notifications only a cancellation has an effect, and a malformed one has none.
    pub(super) fn notice(&self, notification: &Request<()>) {
        if notification.method == "notifications/cancelled"
            && notification.params().len() <= crate::lane::LARGE
            && let Ok((Params { request_id: Some(id), .. }, _)) = Params::parse(notification.params())
            && let Some(id) = Id::parse(id)
            && let Some(running) = self.state.lock().running.get(&id)
        {
            running.abort();
        }
    }

    pub(super) fn open_question(&self, max_bytes: usize) -> Open<'_> {
        let ((sender, answer), state) = (oneshot::channel(), &mut *self.state.lock());
        state.questions_asked += 1;
        let id = Id::from(state.questions_asked);
        state.questions.insert(id.clone(), (sender, max_bytes));
        Open { session: self, id, answer }
    }

    /// A response that nobody waits for is ignored.
    pub(super) fn deliver(&self, id: &Id, answer: Result<Slice, String>) {
        let Some((sender, max_bytes)) = self.state.lock().questions.remove(id) else { return };
        // A copy, so that the message is not kept while the round's other answers are awaited.
        let _ = sender.send(answer.and_then(|json| match json.get() {
            json if json.len() <= max_bytes => Ok(json.to_owned()),
            _ => Err(format!("its answer is longer than {max_bytes} bytes")),
        }));
    }
}

impl Open<'_> {
    pub(super) fn is_answered(&self) -> bool {
        !self.session.state.lock().questions.contains_key(&self.id)
    }
}

impl Running {
    /// A second request with the id of a running one is answered too, but cannot be cancelled.
    pub(super) fn register(received: &Arc<Received>) -> Option<Self> {
        match received.exchange.session.as_ref()?.state.lock().running.entry(received.message.id.clone()) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(vacant) => vacant.insert(received.cancel.clone()),
        };
        Some(Self(received.clone()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(session) = &self.0.exchange.session {
            session.state.lock().running.remove(&self.0.message.id);
        }
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.session.state.lock().questions.remove(&self.id);
    }
}
