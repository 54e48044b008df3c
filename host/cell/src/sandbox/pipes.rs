//! The standard input and output of a guest that is a server. Unlike a command's, they are used while it runs.

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use tokio::sync::Notify;
use toolcell_core::{CallScope, Fault, Reservation};
use wasmtime_wasi::cli::{IsTerminal, StdinStream};
use wasmtime_wasi::p2::{InputStream, Pollable, StreamError, StreamResult};

/// A flood of short lines is handed over in pieces of about this size, so that other work gets a turn between them.
const BATCH: usize = 256 * 1024;
/// A guest that asks this often whether there is input, and does nothing else, has no other way to wait for it.
const MAX_GLANCES: usize = 100;

#[derive(Clone)]
pub(crate) struct Pipes(Arc<Shared>);

struct Shared {
    scope: Arc<CallScope>,
    buffers: Mutex<Buffers>,
    has_input: Notify,
    changed: Notify,
}

struct Buffers {
    /// Each piece has the reservation that pays for it.
    input: VecDeque<(Bytes, Reservation)>,
    /// How many bytes the guest has been sent, and how many of them it has read.
    sent: u64,
    read: u64,
    is_input_closed: bool,
    /// How many waits for input the guest is in.
    waits: usize,
    /// The guest has found no input, and has neither read nor written since. Some runtimes never block.
    has_looked_in_vain: bool,
    /// How many waits for input have ended without any, since it last got some or wrote.
    glances: usize,
    output: bytes::BytesMut,
    output_memory: Reservation,
    /// The length of the whole lines in `output`.
    complete: usize,
    are_lines_out: bool,
    /// What counts against `max-output`.
    written: usize,
}

/// Counts one wait of the guest's for input.
struct Waiting<'a>(&'a Shared);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let buffers = &mut *self.0.buffers.lock();
        buffers.waits -= 1;
        buffers.glances += 1;
        buffers.has_looked_in_vain |= buffers.glances > MAX_GLANCES;
    }
}

impl Pipes {
    pub(crate) fn new(scope: &Arc<CallScope>) -> Self {
        let buffers = Buffers {
            input: VecDeque::new(),
            sent: 0,
            read: 0,
            is_input_closed: false,
            waits: 0,
            has_looked_in_vain: false,
            glances: 0,
            output: Default::default(),
            output_memory: scope.memory.empty_reservation(),
            complete: 0,
            are_lines_out: false,
            written: 0,
        };
        Self(Arc::new(Shared {
            scope: scope.clone(),
            buffers: buffers.into(),
            has_input: Notify::new(),
            changed: Notify::new(),
        }))
    }

    /// It is notified when the guest has written a line, or has begun to wait for one.
    pub(crate) fn changed(&self) -> &Notify {
        &self.0.changed
    }

    pub(crate) fn send(&self, bytes: Vec<u8>) -> Result<(), Fault> {
        let memory = self.0.scope.memory.reserve(bytes.len() + size_of::<(Bytes, Reservation)>())?;
        let buffers = &mut *self.0.buffers.lock();
        buffers.sent += bytes.len() as u64;
        buffers.input.push_back((bytes.into(), memory));
        (buffers.has_looked_in_vain, buffers.glances) = (false, 0);
        self.0.has_input.notify_waiters();
        Ok(())
    }

    /// The place in the input of what is sent next.
    pub(crate) fn input_end(&self) -> u64 {
        self.0.buffers.lock().sent
    }

    pub(crate) fn has_read_past(&self, place: u64) -> bool {
        self.0.buffers.lock().read > place
    }

    pub(crate) fn close_input(&self) {
        self.0.buffers.lock().is_input_closed = true;
        self.0.has_input.notify_waiters();
    }

    /// Whether the guest has read all that it was sent, waits for more, and has had all its lines dealt with.
    pub(crate) fn is_idle(&self) -> bool {
        let buffers = self.0.buffers.lock();
        let is_waiting = buffers.waits > 0 || buffers.has_looked_in_vain;
        is_waiting && buffers.input.is_empty() && buffers.complete == 0 && !buffers.are_lines_out
    }

    /// Whether the guest is inside a wait for input at this moment, and so between two turns of its event loop.
    pub(crate) fn is_waiting(&self) -> bool {
        self.0.buffers.lock().waits > 0
    }

    pub(crate) fn has_lines(&self) -> bool {
        self.0.buffers.lock().complete > 0
    }

    /// Gives some whole lines. Once the guest has ended, its last line needs no line break.
    pub(crate) fn take_lines(&self, has_ended: bool) -> Option<(Bytes, Option<Reservation>)> {
        let buffers = &mut *self.0.buffers.lock();
        let available = if has_ended { buffers.output.len() } else { buffers.complete };
        let beyond_batch = buffers.output.get(BATCH..available).and_then(|rest| memchr::memchr(b'\n', rest));
        let length = Some(beyond_batch.map_or(available, |place| BATCH + place + 1)).filter(|length| *length > 0)?;
        (buffers.complete, buffers.are_lines_out) = (buffers.complete.saturating_sub(length), true);
        let lines = buffers.output.split_to(length).freeze();
        if buffers.output.is_empty() && length > BATCH {
            // The rest of a long line's buffer would keep all of it.
            buffers.output = Default::default();
        }
        buffers.output_memory.shrink(length);
        Some((lines, self.0.scope.memory.reserve(length).ok()))
    }

    /// Says that the lines which were taken have been dealt with.
    pub(crate) fn finish_lines(&self) {
        self.0.buffers.lock().are_lines_out = false;
    }

    /// Takes bytes off the count of the output: those of a reply, or all of them when a call begins.
    pub(crate) fn forgive(&self, bytes: usize) {
        let buffers = &mut *self.0.buffers.lock();
        buffers.written = buffers.written.saturating_sub(bytes).max(buffers.output.len());
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<(), Fault> {
        let (buffers, limits) = (&mut *self.0.buffers.lock(), self.0.scope.limits());
        buffers.written += bytes.len();
        if buffers.written > limits.max_output.0 {
            return Err(Fault::too_much_output(limits));
        }
        buffers.output_memory.grow(bytes.len())?;
        (buffers.has_looked_in_vain, buffers.glances) = (false, 0);
        if let Some(place) = memchr::memrchr(b'\n', bytes) {
            buffers.complete = buffers.output.len() + place + 1;
            self.0.changed.notify_waiters();
        }
        buffers.output.extend_from_slice(bytes);
        Ok(())
    }

    /// Gives no bytes if there are none yet, and `None` at the end of the input.
    pub(crate) fn read(&self, length: usize) -> Option<Bytes> {
        let buffers = &mut *self.0.buffers.lock();
        let Some((first, _)) = buffers.input.front_mut() else { return (!buffers.is_input_closed).then(Bytes::new) };
        let bytes = first.copy_to_bytes(length.min(first.len()));
        buffers.read += bytes.len() as u64;
        buffers.input.pop_front_if(|(first, _)| first.is_empty());
        Some(bytes)
    }

    /// Whether a read would not have to wait.
    pub(crate) fn poll_input(&self) -> bool {
        let buffers = &mut *self.0.buffers.lock();
        let is_ready = buffers.is_input_closed || !buffers.input.is_empty();
        if !is_ready && !std::mem::replace(&mut buffers.has_looked_in_vain, true) {
            self.0.changed.notify_waiters();
        }
        is_ready
    }

    pub(crate) async fn wait_for_input(&self) {
        loop {
            let arrived = pin!(self.0.has_input.notified());
            let _waiting = {
                let buffers = &mut *self.0.buffers.lock();
                if buffers.is_input_closed || !buffers.input.is_empty() {
                    return;
                }
                buffers.waits += 1;
                Waiting(&self.0)
            };
            self.0.changed.notify_waiters();
            arrived.await;
        }
    }
}

impl IsTerminal for Pipes {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdinStream for Pipes {
    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn tokio::io::AsyncRead + Send + Sync> {
        let pieces = futures_util::stream::unfold(self.clone(), async |pipes| {
            pipes.wait_for_input().await;
            pipes.read(BATCH).map(|bytes| (std::io::Result::Ok(bytes), pipes))
        });
        Box::new(tokio_util::io::StreamReader::new(Box::pin(pieces)))
    }
}

impl InputStream for Pipes {
    fn read(&mut self, length: usize) -> StreamResult<Bytes> {
        Pipes::read(self, length).ok_or(StreamError::Closed)
    }
}

#[async_trait::async_trait]
impl Pollable for Pipes {
    async fn ready(&mut self) {
        self.wait_for_input().await;
    }
}
