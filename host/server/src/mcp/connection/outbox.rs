//! The queue between those who make messages and the one who writes them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use tokio::sync::{Notify, mpsc};
use toolcell_core::Charge;

/// Above this many bytes, notices are dropped and no new work starts. Work that has started may
/// still add its reply, so the queue is bounded by this and by the calls that run at once.
const FULL: usize = 1 << 20;

pub(crate) struct Outgoing {
    pub bytes: Vec<u8>,
    /// Pays for the bytes until they are written.
    pub memory: Option<Charge>,
}

#[derive(Clone)]
pub(crate) struct Outbox {
    messages: mpsc::UnboundedSender<Outgoing>,
    backlog: Arc<Backlog>,
}

/// The writer's end.
pub(crate) struct Drain {
    messages: mpsc::UnboundedReceiver<Outgoing>,
    backlog: Arc<Backlog>,
}

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    drained: Notify,
    is_admitted: AtomicBool,
}

impl Outbox {
    pub(crate) fn open() -> (Self, Drain) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let backlog = Arc::<Backlog>::default();
        (Self { messages: sender, backlog: backlog.clone() }, Drain { messages: receiver, backlog })
    }

    pub(crate) fn push(&self, bytes: Vec<u8>) {
        self.send(Outgoing { bytes, memory: None });
    }

    pub(crate) fn send(&self, message: Outgoing) {
        self.backlog.bytes.fetch_add(message.bytes.capacity(), SeqCst);
        // A client that has gone is noticed by the front, which then drops the request.
        let _ = self.messages.send(message);
    }

    /// Sends a notice that the client can do without, if there is room. Says whether there was.
    pub(in crate::mcp) fn offer(&self, message: Vec<u8>) -> bool {
        let has_room = self.has_room();
        if has_room {
            self.push(message);
        }
        has_room
    }

    /// Waits until the client has read enough, or has gone.
    pub(crate) async fn room(&self) {
        while !self.has_room() && !self.messages.is_closed() {
            let drained = self.backlog.drained.notified();
            if !self.has_room() {
                tokio::select! { () = drained => {}, () = self.closed() => {} }
            }
        }
    }

    pub(crate) async fn closed(&self) {
        self.messages.closed().await;
    }

    pub(in crate::mcp) fn mark_admitted(&self) {
        self.backlog.is_admitted.store(true, Relaxed);
    }

    pub(in crate::mcp) fn has_room(&self) -> bool {
        self.backlog.bytes.load(SeqCst) < FULL
    }
}

impl Drain {
    /// Returns `None` once every [`Outbox`] is dropped and the queue is empty.
    pub(crate) async fn next(&mut self) -> Option<Outgoing> {
        self.messages.recv().await.map(|message| self.taken(message))
    }

    /// Whether a call that sends here has got a slot.
    pub(crate) fn is_admitted(&self) -> bool {
        self.backlog.is_admitted.load(Relaxed)
    }

    pub(crate) fn try_next(&mut self) -> Option<Outgoing> {
        self.messages.try_recv().ok().map(|message| self.taken(message))
    }

    fn taken(&self, message: Outgoing) -> Outgoing {
        if self.backlog.bytes.fetch_sub(message.bytes.capacity(), SeqCst) >= FULL {
            self.backlog.drained.notify_waiters();
        }
        message
    }
}
