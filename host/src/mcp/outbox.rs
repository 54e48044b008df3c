//! The queue between those who make messages and the one who writes them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::sync::{Notify, mpsc};

/// Above this many bytes, notices are dropped and no new work starts. Work that has started may
/// still add its reply, so the queue is bounded by this and by the calls that run at once.
const FULL: usize = 1 << 20;

#[derive(Clone)]
pub struct Outbox {
    messages: mpsc::UnboundedSender<Vec<u8>>,
    gauge: Arc<Gauge>,
}

/// The writer's end.
pub struct Drain {
    messages: mpsc::UnboundedReceiver<Vec<u8>>,
    gauge: Arc<Gauge>,
}

#[derive(Default)]
struct Gauge {
    bytes: AtomicUsize,
    drained: Notify,
}

impl Outbox {
    pub fn open() -> (Self, Drain) {
        let ((sender, receiver), gauge) = (mpsc::unbounded_channel(), Arc::<Gauge>::default());
        (Self { messages: sender, gauge: gauge.clone() }, Drain { messages: receiver, gauge })
    }

    pub fn push(&self, message: Vec<u8>) {
        self.gauge.bytes.fetch_add(message.capacity(), SeqCst);
        // A client that has gone is noticed by the front, which then drops the request.
        let _ = self.messages.send(message);
    }

    /// For a notice that the client can do without. Says whether it was taken.
    pub(super) fn offer(&self, message: Vec<u8>) -> bool {
        self.has_room() && {
            self.push(message);
            true
        }
    }

    /// Waits until the client has read enough, or has gone.
    pub async fn room(&self) {
        while !self.has_room() && !self.messages.is_closed() {
            let drained = self.gauge.drained.notified();
            if !self.has_room() {
                tokio::select! { () = drained => {}, () = self.closed() => {} }
            }
        }
    }

    pub async fn closed(&self) {
        self.messages.closed().await;
    }

    fn has_room(&self) -> bool {
        self.gauge.bytes.load(SeqCst) < FULL
    }
}

impl Drain {
    /// `None` once every [`Outbox`] is dropped and the queue is empty.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        self.messages.recv().await.map(|message| self.taken(message))
    }

    pub fn try_next(&mut self) -> Option<Vec<u8>> {
        self.messages.try_recv().ok().map(|message| self.taken(message))
    }

    fn taken(&self, message: Vec<u8>) -> Vec<u8> {
        if self.gauge.bytes.fetch_sub(message.capacity(), SeqCst) >= FULL {
            self.gauge.drained.notify_waiters();
        }
        message
    }
}
