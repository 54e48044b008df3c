//! Reads requests, and starts each in the order that they came.

use super::lines::{Line, Lines};
use crate::front::message_buffer::too_long;
use crate::jsonrpc::{Error, Incoming, Message, code};
use crate::mcp::{self, Exchange, McpServer, Outbox, Outgoing, Reply};
use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::Semaphore;
use toolcell_core::lane::LARGE;

const CHUNK: usize = 256 * 1024;
/// Reading pauses while unanswered requests hold this many times `max-message`.
const HELD_MESSAGES: usize = 4;
/// After this it refuses the request, as what those wait for may be further on in the input.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(10);
/// With the queue half full, reading pauses until a request ends, so that a long pipe of calls is paced and not
/// refused. If none ends in this time, it goes on: a ping or a cancellation may be waiting behind them.
const PACING: Duration = Duration::from_millis(500);

struct Reader {
    server: Arc<McpServer>,
    exchange: Arc<Exchange>,
    outbox: Outbox,
    /// The bytes that unanswered requests may hold, in units of [`LARGE`].
    room: Arc<Semaphore>,
    /// Each unanswered request holds one of these, if it can get one.
    places: Arc<Semaphore>,
    /// Whether a pause for pacing has run out, so that the next would too.
    is_stuck: bool,
}

pub(super) async fn run(
    server: Arc<McpServer>,
    exchange: Arc<Exchange>,
    outbox: Outbox,
    mut input: impl AsyncRead + Unpin,
) -> io::Result<()> {
    let limit = server.limits().max_message;
    let room = Semaphore::new(HELD_MESSAGES * (limit.0 / LARGE)).into();
    let places = Semaphore::new(server.limits().max_queue.0.div_ceil(2)).into();
    let mut reader = Reader { server, exchange, outbox, room, places, is_stuck: false };
    let mut lines = Lines::new(limit);
    let mut chunk = Vec::with_capacity(CHUNK);
    loop {
        chunk.clear();
        match input.read_buf(&mut chunk).await {
            Ok(1..) => {}
            // A socket says so when its peer closes with replies unread.
            Err(error) if error.kind() != io::ErrorKind::ConnectionReset => return Err(error),
            _ => break,
        }
        let mut rest = chunk.as_slice();
        while let Some(line) = lines.next(&mut rest) {
            reader.start(line, !rest.is_empty()).await;
        }
    }
    if let Some(line) = lines.end() {
        reader.start(line, false).await;
    }
    Ok(())
}

impl Reader {
    async fn start(&mut self, line: Line, more_waits: bool) {
        self.outbox.room().await;
        let units = line.as_ref().map_or(0, |bytes| bytes.len() / LARGE).try_into().unwrap_or(u32::MAX);
        let mut incoming = match line {
            Ok(bytes) => self.server.parse(bytes).await,
            Err(scanner) => Incoming::One(too_long(scanner, self.server.limits().max_message)),
        };
        let mut held = None;
        if units > 0 && matches!(incoming, Incoming::One(Message::Request(_)) | Incoming::Batch(_)) {
            held = tokio::time::timeout(WAIT_FOR_ROOM, self.room.clone().acquire_many_owned(units)).await.ok();
            if held.is_none() {
                let why = format!("the server is busy: unanswered requests hold {HELD_MESSAGES} times `max-message`");
                incoming = Incoming::One(Message::Invalid(incoming.id().cloned(), Error::new(code::UNAVAILABLE, why)));
            }
        }
        let is_shared_out = more_waits && mcp::is_tool_call(&incoming);
        let Some(mut pending) = self.server.receive(incoming, self.exchange.clone()) else { return };
        // Most requests finish at their first poll, and need no task unless other cores can help.
        if !is_shared_out && let Poll::Ready(reply) = futures_util::poll!(&mut pending) {
            return send(&self.outbox, reply);
        }
        let outbox = self.outbox.clone();
        let place = self.places.clone().try_acquire_owned().ok();
        self.is_stuck &= place.is_none();
        self.server.supervisor().spawn("request", async move {
            send(&outbox, pending.await);
            drop((held, place));
        });
        if !self.is_stuck && self.places.available_permits() == 0 {
            self.is_stuck = tokio::time::timeout(PACING, self.places.acquire()).await.is_err();
        }
    }
}

fn send(outbox: &Outbox, reply: Option<Reply>) {
    if let Some(reply) = reply {
        outbox.send(Outgoing { bytes: reply.bytes, memory: reply.memory });
    }
}
