//! A request's body, within the bounds on size, time and memory.

use super::extract::Authenticated;
use super::rejection::Rejection;
use crate::front::message_buffer::MessageBuffer;
use crate::jsonrpc::IdScanner;
use axum::body::{Body, HttpBody};
use http::{HeaderMap, header};
use http_body_util::BodyExt;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout_at};
use toolcell_core::Charge;
use toolcell_core::lane::LARGE;

/// How long the refusal of a body waits for its end, where the request's id may be.
const ID_PATIENCE: Duration = Duration::from_secs(1);

pub(super) enum Upload {
    /// A large one counts against `max-buffered`.
    Whole(Vec<u8>, Option<Charge>),
    TooLong(IdScanner),
    NoRoom(IdScanner),
}

pub(super) async fn read(client: &Authenticated, headers: &HeaderMap, mut body: Body) -> Result<Upload, Rejection> {
    let state = &client.state;
    let limit = state.settings.body_timeout;
    let mut buffer = MessageBuffer::new(state.server.limits().max_message);
    buffer.expect(body.size_hint().lower().try_into().unwrap_or(usize::MAX));
    if buffer.is_discarding() && headers.contains_key(header::EXPECT) {
        return Ok(Upload::TooLong(IdScanner::default()));
    }
    let end = Instant::now() + limit.0;
    let mut refuse_at = None;
    let mut charge = None;
    let mut has_room = true;
    loop {
        let deadline =
            if buffer.is_discarding() { *refuse_at.get_or_insert_with(|| Instant::now() + ID_PATIENCE) } else { end };
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            () = state.server.supervisor().stopping() => return Err(Rejection::Stopping),
            // The block makes no timer for a body that is already there.
            () = async { sleep_until(deadline).await } => None,
        };
        let Some(frame) = frame.transpose().map_err(|_| Rejection::BrokenBody)? else { break };
        buffer.push(frame.data_ref().map_or(&[], |bytes| bytes));
        if buffer.len() > LARGE {
            let charge = charge.get_or_insert_with(|| state.buffered.share(client.caller.id.as_ref()).empty_charge());
            has_room = charge.grow(buffer.len() - charge.amount());
            if !has_room {
                buffer.discard();
            }
        }
        if buffer.is_discarding() {
            charge = None;
        }
        if body.is_end_stream() || Instant::now() >= deadline {
            break;
        }
    }
    match buffer.take() {
        Ok(_) if !body.is_end_stream() && Instant::now() >= end => Err(Rejection::SlowBody(limit)),
        Ok(bytes) => Ok(Upload::Whole(bytes, charge)),
        Err(scanner) => {
            // Closing with bytes unread would reset the connection, and the client might never see why.
            tokio::spawn(timeout_at(
                end,
                async move { while body.frame().await.is_some_and(|frame| frame.is_ok()) {} },
            ));
            Ok(if has_room { Upload::TooLong(scanner) } else { Upload::NoRoom(scanner) })
        }
    }
}
