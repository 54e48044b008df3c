//! The framed form of [`HostServices`]: the server, as one call in a worker sees it.

use crate::child::channel::{self, Queued};
use crate::child::frames::{Done, FRAME_OVERHEAD, FromWorker};
use ahash::HashMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};
use toolcell_core::services::client::Notice;
use toolcell_core::services::{Answer, HostServices, Request};
use toolcell_core::{Budget, MemoryAccount};

/// Notices are dropped while this many bytes of them wait for the server, which would drop them for their rate anyway.
const MAX_BACKLOG: usize = 8 << 20;

/// What all calls write to.
#[derive(Clone)]
pub(super) struct Outbox {
    pub(super) frames: mpsc::UnboundedSender<Queued>,
    notices: Arc<Budget>,
}

pub(super) struct ServerLink {
    pub(super) outbox: Outbox,
    pub(super) call: u64,
    memory: MemoryAccount,
    state: Mutex<LinkState>,
}

#[derive(Default)]
struct LinkState {
    /// The server ends a worker that sends anything for a call after its last frame.
    has_ended: bool,
    reported_memory: usize,
    last_ticket: u32,
    waiting: HashMap<u32, oneshot::Sender<Answer>>,
}

impl Outbox {
    pub(super) fn new(frames: mpsc::UnboundedSender<Queued>) -> Self {
        Self { frames, notices: Budget::new(MAX_BACKLOG) }
    }

    pub(super) fn confirm_cancellation(&self, call: u64) {
        let _ = self.frames.send((channel::encode(&(call, None::<FromWorker>)), None));
    }
}

impl ServerLink {
    pub(super) fn new(outbox: Outbox, call: u64, memory: MemoryAccount) -> Arc<Self> {
        Arc::new(Self { outbox, call, memory, state: Mutex::default() })
    }

    /// Tells the server what the cell holds, if that has changed.
    pub(super) fn report_memory(&self) {
        let used = self.memory.used();
        if std::mem::replace(&mut self.state.lock().reported_memory, used) != used {
            self.send(FromWorker::Holds(used));
        }
    }

    pub(super) fn finish(&self, done: Done) {
        self.send(FromWorker::Done(Box::new(done)));
    }

    /// Sends nothing more for this call, and has no answer for what a kept instance still waits for.
    pub(super) fn silence(&self) {
        let state = &mut *self.state.lock();
        state.has_ended = true;
        state.waiting.clear();
    }

    pub(super) fn deliver(&self, ticket: u32, answer: Answer) {
        self.state.lock().waiting.remove(&ticket).map(|asker| asker.send(answer));
    }

    fn send(&self, message: FromWorker) {
        let frame = channel::encode(&(self.call, Some(&message)));
        let mut charge = None;
        if let FromWorker::Notice(_) = message {
            charge = self.outbox.notices.clone().charge(frame.len() + FRAME_OVERHEAD);
            if charge.is_none() {
                return;
            }
        }
        let state = &mut *self.state.lock();
        if !state.has_ended {
            // If the server is gone, this process is about to end.
            let _ = self.outbox.frames.send((frame, charge));
        }
        state.has_ended |= matches!(message, FromWorker::Done(_));
    }
}

impl HostServices for ServerLink {
    fn request(&self, request: Request) -> BoxFuture<'static, Option<Answer>> {
        self.report_memory();
        let (asker, answer) = oneshot::channel();
        let ticket = {
            let state = &mut *self.state.lock();
            state.last_ticket = state.last_ticket.wrapping_add(1);
            if !state.has_ended {
                state.waiting.insert(state.last_ticket, asker);
            }
            state.last_ticket
        };
        self.send(FromWorker::Request { ticket, request });
        answer.map(Result::ok).boxed()
    }

    fn notify(&self, notice: Notice) {
        // The memory goes first, so that a client never hears from a call that the totals have no room for.
        self.report_memory();
        self.send(FromWorker::Notice(notice));
    }
}
