//! The host, as one call in a worker sees it.

use crate::guest::{CallContext, Level, MAX_NOTICE};
use crate::runtime::Budget;
use crate::sandbox::CallScope;
use crate::sandbox::broker::{BrokerAnswer, BrokerLink, BrokerRequest};
use crate::worker::frames::{Done, FromWorker, Holdings, QUESTION_KINDS};
use crate::worker::wire::{self, Queued};
use ahash::HashMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};
use tokio::sync::{mpsc, oneshot};

/// Notices are dropped while this many bytes of them wait for the host, which would drop them for their rate anyway.
const MAX_BACKLOG: usize = 8 << 20;

/// What all calls write to.
#[derive(Clone)]
pub(super) struct Outbox {
    pub(super) frames: mpsc::UnboundedSender<Queued>,
    notices: Arc<Budget>,
}

pub(super) struct HostLink {
    pub(super) outbox: Outbox,
    pub(super) call: u64,
    pub(super) scope: OnceLock<Weak<CallScope>>,
    meta: String,
    can_ask: [bool; QUESTION_KINDS.len()],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The host ends a worker that sends anything for a call after its last frame.
    has_ended: bool,
    reported: Holdings,
    last_ticket: u32,
    waiting: HashMap<u32, oneshot::Sender<BrokerAnswer>>,
}

impl Outbox {
    pub(super) fn new(frames: mpsc::UnboundedSender<Queued>) -> Self {
        Self { frames, notices: Budget::new(MAX_BACKLOG) }
    }
}

impl HostLink {
    pub(super) fn new(outbox: Outbox, call: u64, meta: String, can_ask: [bool; QUESTION_KINDS.len()]) -> Arc<Self> {
        Arc::new(Self { outbox, call, scope: OnceLock::new(), meta, can_ask, state: Mutex::default() })
    }

    /// Tells the host what the cell holds, if that has changed.
    pub(super) fn report_holdings(&self) {
        let Some(scope) = self.scope.get().and_then(Weak::upgrade) else { return };
        let holdings = Holdings { memory: scope.memory.used(), files: scope.open_files.load(Relaxed) };
        if std::mem::replace(&mut self.state.lock().reported, holdings) != holdings {
            self.send((wire::encode(self.call, &FromWorker::Holds(holdings)), None), false);
        }
    }

    pub(super) fn finish(&self, done: Done) {
        self.send((wire::encode(self.call, &FromWorker::Done(Box::new(done))), None), true);
    }

    /// Sends nothing more for this call, and has no answer for what a kept instance still waits for.
    pub(super) fn silence(&self) {
        let state = &mut *self.state.lock();
        state.has_ended = true;
        state.waiting.clear();
    }

    pub(super) fn deliver(&self, ticket: u32, answer: BrokerAnswer) {
        self.state.lock().waiting.remove(&ticket).map(|asker| asker.send(answer));
    }

    fn send(&self, frame: Queued, is_last: bool) {
        let state = &mut *self.state.lock();
        if !state.has_ended {
            // If the host is gone, this process is about to end.
            let _ = self.outbox.frames.send(frame);
        }
        state.has_ended |= is_last;
    }

    /// The holdings go first, so that a client never hears from a call that the totals have no room for.
    fn notify(&self, notice: &FromWorker) {
        self.report_holdings();
        let frame = wire::encode(self.call, notice);
        if let Some(charge) = self.outbox.notices.clone().charge(frame.capacity()) {
            self.send((frame, Some(charge)), false);
        }
    }
}

/// It leaves a little more than the host takes, so the host can tell that it was too long.
fn shortened(text: &str) -> String {
    text[..text.ceil_char_boundary(MAX_NOTICE + 1)].to_owned()
}

impl BrokerLink for HostLink {
    fn ask(&self, request: BrokerRequest) -> BoxFuture<'static, Option<BrokerAnswer>> {
        let (asker, answer) = oneshot::channel();
        let ticket = {
            let state = &mut *self.state.lock();
            state.last_ticket = state.last_ticket.wrapping_add(1);
            if !state.has_ended {
                state.waiting.insert(state.last_ticket, asker);
            }
            state.last_ticket
        };
        self.send((wire::encode(self.call, &FromWorker::Ask { ticket, request }), None), false);
        answer.map(Result::ok).boxed()
    }
}

impl CallContext for HostLink {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.notify(&FromWorker::Progress { done, total, message: message.map(shortened) });
    }

    fn log(&self, level: Level, json: &str) {
        self.notify(&FromWorker::Log { level: level as u8, json: shortened(json) });
    }

    fn can_ask(&self, kind: &str) -> bool {
        QUESTION_KINDS.iter().zip(self.can_ask).any(|(known, can_ask)| *known == kind && can_ask)
    }

    fn meta(&self) -> String {
        self.meta.clone()
    }

    fn list_changed(&self, feature: &str) {
        self.notify(&FromWorker::ListChanged(shortened(feature)));
    }

    fn resource_updated(&self, uri: &str) {
        self.notify(&FromWorker::ResourceUpdated(shortened(uri)));
    }
}
