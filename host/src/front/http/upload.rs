//! A request's body, within the bounds on size, time and memory.

use super::Front;
use super::rejection::Rejection;
use crate::budget::Charge;
use crate::caller::Caller;
use crate::front::intake::Intake;
use crate::jsonrpc::Skim;
use crate::lane::LARGE;
use http::{HeaderMap, header};
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout_at};

/// How long the refusal of a body waits for its end, where the request's id may be.
const ID_PATIENCE: Duration = Duration::from_secs(1);

pub(super) enum Upload {
    /// A large one counts against `max-buffered`.
    Whole(Vec<u8>, Option<Charge>),
    TooLong(Skim),
    NoRoom(Skim),
}

pub(super) async fn read(
    front: &Front,
    caller: &Caller,
    headers: &HeaderMap,
    mut body: Incoming,
) -> Result<Upload, Rejection> {
    let (mut intake, limit) = (Intake::new(front.server.limits.max_message), front.settings.body_timeout);
    intake.expect(body.size_hint().lower().try_into().unwrap_or(usize::MAX));
    if intake.is_discarding() && headers.contains_key(header::EXPECT) {
        return Ok(Upload::TooLong(Skim::default()));
    }
    let (end, mut refuse_at) = (Instant::now() + limit.0, None);
    let (mut charge, mut has_room) = (None, true);
    loop {
        let deadline =
            if intake.is_discarding() { *refuse_at.get_or_insert_with(|| Instant::now() + ID_PATIENCE) } else { end };
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            () = front.server.supervisor.stopping() => return Err(Rejection::Stopping),
            // The block makes no timer for a body that is already there.
            () = async { sleep_until(deadline).await } => None,
        };
        let Some(frame) = frame.transpose().map_err(|_| Rejection::BrokenBody)? else { break };
        intake.push(frame.data_ref().map_or(&[], |bytes| bytes));
        if intake.len() > LARGE {
            let charge = charge.get_or_insert_with(|| front.buffered.account(caller.id.clone()).open());
            has_room = charge.grow(intake.len() - charge.amount());
            if !has_room {
                intake.discard();
            }
        }
        if intake.is_discarding() {
            charge = None;
        }
        if body.is_end_stream() || Instant::now() >= deadline {
            break;
        }
    }
    match intake.take() {
        Ok(_) if !body.is_end_stream() && Instant::now() >= end => Err(Rejection::SlowBody(limit)),
        Ok(bytes) => Ok(Upload::Whole(bytes, charge)),
        Err(skim) => {
            // Closing with bytes unread would reset the connection, and the client might never see why.
            tokio::spawn(timeout_at(
                end,
                async move { while body.frame().await.is_some_and(|frame| frame.is_ok()) {} },
            ));
            Ok(if has_room { Upload::TooLong(skim) } else { Upload::NoRoom(skim) })
        }
    }
}
