//! What lasts from one message to the next: a stdio connection, or an older client's HTTP session.

use super::Subscriptions;
use crate::jsonrpc::Id;
use crate::mcp::revisions::Client;
use ahash::HashMap;
use futures_util::future::AbortHandle;
use parking_lot::Mutex;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;
use toolcell_core::json::SharedText;

const MAX_LISTENERS: usize = 32;

type ClientAnswer = Result<String, String>;

pub(crate) struct Session {
    /// Names the session as the owner of instances. Unlike its id, it opens nothing, and so it may be logged.
    pub(crate) mark: Arc<str>,
    state: Mutex<State>,
    /// What an older client has subscribed to.
    pub(in crate::mcp) subscriptions: Mutex<Subscriptions>,
    /// Each `subscriptions/listen` on stdio holds one of these.
    pub(in crate::mcp) listeners: Semaphore,
    closed: CancellationToken,
}

#[derive(Default)]
struct State {
    /// `initialize` sets this.
    client: Option<Client>,
    running: HashMap<Id, AbortHandle>,
    /// Each open question, with the most bytes that its answer may have.
    questions: HashMap<Id, (oneshot::Sender<ClientAnswer>, usize)>,
    questions_asked: u64,
}

/// Keeps a request within reach of a cancellation.
pub(in crate::mcp) struct Cancellable {
    session: Arc<Session>,
    id: Id,
}

/// A request of ours that the client has yet to answer.
pub(in crate::mcp) struct OpenQuestion<'a> {
    session: &'a Session,
    pub(in crate::mcp) id: Id,
    pub(in crate::mcp) answer: oneshot::Receiver<ClientAnswer>,
}

impl Session {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            mark: format!("session:{}", toolcell_core::random_hex::<16>()).into(),
            state: Mutex::default(),
            subscriptions: Mutex::default(),
            listeners: Semaphore::new(MAX_LISTENERS),
            closed: CancellationToken::new(),
        })
    }

    pub(crate) fn is_initialized(&self) -> bool {
        self.client().is_some()
    }

    /// The client will send nothing more. Its calls go on, but nothing waits for it any longer.
    pub(crate) fn close(&self) {
        self.closed.cancel();
    }

    pub(crate) async fn closed(&self) {
        self.closed.cancelled().await;
    }

    pub(in crate::mcp) fn client(&self) -> Option<Client> {
        self.state.lock().client
    }

    pub(in crate::mcp) fn set_client(&self, client: Client) {
        self.state.lock().client = Some(client);
    }

    /// An id that is finished or unknown is ignored.
    pub(in crate::mcp) fn cancel(&self, id: &Id) {
        if let Some(running) = self.state.lock().running.get(id) {
            running.abort();
        }
    }

    pub(in crate::mcp) fn open_question(&self, max_bytes: usize) -> OpenQuestion<'_> {
        let (sender, answer) = oneshot::channel();
        let state = &mut *self.state.lock();
        state.questions_asked += 1;
        let id = Id::from(state.questions_asked);
        state.questions.insert(id.clone(), (sender, max_bytes));
        OpenQuestion { session: self, id, answer }
    }

    /// A response that nobody waits for is ignored.
    pub(in crate::mcp) fn deliver(&self, id: &Id, answer: Result<SharedText, String>) {
        let Some((sender, max_bytes)) = self.state.lock().questions.remove(id) else { return };
        // The answer is copied, so that the message is not kept while the round's other answers are awaited.
        let _ = sender.send(answer.and_then(|json| match json.get() {
            json if json.len() <= max_bytes => Ok(json.to_owned()),
            _ => Err(format!("its answer is longer than {max_bytes} bytes")),
        }));
    }
}

impl OpenQuestion<'_> {
    pub(in crate::mcp) fn is_answered(&self) -> bool {
        !self.session.state.lock().questions.contains_key(&self.id)
    }
}

impl Cancellable {
    /// A second request with the id of a running one is answered too, but cannot be cancelled.
    pub(in crate::mcp) fn register(session: &Arc<Session>, id: &Id, cancel: &AbortHandle) -> Option<Self> {
        match session.state.lock().running.entry(id.clone()) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(vacant) => vacant.insert(cancel.clone()),
        };
        Some(Self { session: session.clone(), id: id.clone() })
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        self.session.state.lock().running.remove(&self.id);
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.session.state.lock().questions.remove(&self.id);
    }
}
