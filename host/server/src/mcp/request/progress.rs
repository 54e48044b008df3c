//! The progress notices of one request: the guest's, and the host's own while the guest is silent.

use crate::jsonrpc::{self, Id};
use crate::mcp::Outbox;
use crate::mcp::revisions::{Revision, lower};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::convert::Infallible;
use std::time::Duration;
use tokio::time::Instant;

/// Clients give up on a request after a minute, and many start that minute anew with each notice.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
/// Each notice must have a higher number. The host's rise by so little that they stay below the guest's next.
const LEAST_STEP: f64 = 1e-6;

pub(in crate::mcp) struct Progress {
    token: Id,
    revision: Revision,
    last: Mutex<Last>,
}

struct Last {
    of_guest: Option<f64>,
    sent: Option<f64>,
    total: Option<f64>,
    message: Option<String>,
    at: Instant,
    /// Over HTTP a notice starts the response, and a call that is still queued may yet need its status 503.
    is_held_back: bool,
}

impl Progress {
    pub(super) fn new(token: Id, revision: Revision, is_over_http: bool) -> Self {
        let last = Last {
            of_guest: None,
            sent: None,
            total: None,
            message: None,
            at: Instant::now(),
            is_held_back: is_over_http,
        };
        Self { token, revision, last: last.into() }
    }

    pub(in crate::mcp) fn release(&self) {
        self.last.lock().is_held_back = false;
    }

    pub(in crate::mcp) fn rises_with(&self, done: f64) -> bool {
        done.is_finite() && self.last.lock().of_guest.is_none_or(|last| done > last)
    }

    /// Sends the guest's report, and says whether the client had room for it.
    pub(in crate::mcp) fn report(&self, outbox: &Outbox, done: f64, total: Option<f64>, message: Option<&str>) -> bool {
        let last = &mut *self.last.lock();
        last.of_guest = Some(done);
        last.total = total.filter(|total| total.is_finite());
        last.message = message.filter(|_| lower::has_progress_messages(self.revision)).map(String::from);
        self.send(outbox, last)
    }

    /// Repeats the last report whenever there has been none for too long.
    pub(in crate::mcp) async fn keep_alive(&self, outbox: &Outbox) -> Infallible {
        loop {
            let due = self.last.lock().at + LONGEST_SILENCE;
            tokio::time::sleep_until(due.max(Instant::now() + Duration::from_secs(1))).await;
            let last = &mut *self.last.lock();
            if last.at.elapsed() >= LONGEST_SILENCE && !last.is_held_back {
                self.send(outbox, last);
            }
        }
    }

    fn send(&self, outbox: &Outbox, last: &mut Last) -> bool {
        let done = last.of_guest.unwrap_or(0.0);
        let done = last.sent.filter(|sent| done <= *sent).map_or(done, |sent| (sent + LEAST_STEP).max(sent.next_up()));
        (last.sent, last.at) = (Some(done), Instant::now());
        let mut params = json!({ "progressToken": self.token, "progress": number(done.min(f64::MAX)) });
        if let Some(total) = last.total {
            params["total"] = number(total);
        }
        if let Some(message) = &last.message {
            params["message"] = message.as_str().into();
        }
        outbox.offer(jsonrpc::notification("notifications/progress", &params))
    }
}

/// Writes a whole number as 50, and not as 50.0.
fn number(value: f64) -> Value {
    let whole = value as i32;
    if f64::from(whole) == value { whole.into() } else { value.into() }
}
