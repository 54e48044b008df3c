//! Reads requests, and starts each in the order that they came.

use super::lines::{Line, Lines};
use crate::front::intake::too_long;
use crate::jsonrpc::Incoming;
use crate::lane::LARGE;
use crate::mcp::{Exchange, Outbox, Reply, Server};
use std::io;
use std::sync::Arc;
use std::task::Poll;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::Semaphore;

const CHUNK: usize = 256 * 1024;
/// After this many messages the writer gets a turn, so that the client has work while we have.
const TURN: usize = 8;
/// Reading pauses while unanswered requests hold this many times `max-message`.
const HELD_MESSAGES: usize = 4;

struct Reader {
    server: Arc<Server>,
    exchange: Exchange,
    outbox: Outbox,
    /// In units of [`LARGE`].
    room: Arc<Semaphore>,
}

pub(super) async fn run(
    server: Arc<Server>,
    exchange: Exchange,
    outbox: Outbox,
    mut input: impl AsyncRead + Unpin,
) -> io::Result<()> {
    let limit = server.limits.max_message;
    let reader = Reader { server, exchange, outbox, room: Semaphore::new(HELD_MESSAGES * (limit.0 / LARGE)).into() };
    let (mut lines, mut chunk) = (Lines::new(limit), Vec::with_capacity(CHUNK));
    loop {
        chunk.clear();
        match input.read_buf(&mut chunk).await {
            Ok(1..) => {}
            // A socket says so when its peer closes with replies unread.
            Err(error) if error.kind() != io::ErrorKind::ConnectionReset => return Err(error),
            _ => break,
        }
        let (mut rest, mut count) = (chunk.as_slice(), 0);
        while let Some(line) = lines.next(&mut rest) {
            reader.start(line).await;
            count += 1;
            if count % TURN == 0 && !rest.is_empty() {
                tokio::task::yield_now().await;
            }
        }
    }
    if let Some(line) = lines.end() {
        reader.start(line).await;
    }
    Ok(())
}

impl Reader {
    async fn start(&self, line: Line) {
        self.outbox.room().await;
        let held = match line.as_ref().map_or(0, |bytes| bytes.len() / LARGE) {
            0 => None,
            units => self.room.clone().acquire_many_owned(units.try_into().unwrap_or(u32::MAX)).await.ok(),
        };
        let incoming = match line {
            Ok(bytes) => self.server.parse(bytes).await,
            Err(skim) => Incoming::One(too_long(skim, self.server.limits.max_message)),
        };
        let Some(mut pending) = self.server.receive(incoming, self.exchange.clone()) else { return };
        // Most requests finish at their first poll, and never need a task.
        if let Poll::Ready(reply) = futures_util::poll!(&mut pending) {
            return send(&self.outbox, reply);
        }
        let outbox = self.outbox.clone();
        self.server.supervisor.spawn("request", async move {
            send(&outbox, pending.await);
            drop(held);
        });
    }
}

fn send(outbox: &Outbox, reply: Option<Reply>) {
    if let Some(reply) = reply {
        outbox.push(reply.bytes);
    }
}
