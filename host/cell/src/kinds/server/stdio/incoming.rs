//! Takes in the lines that a server writes.

use super::connection::{Connection, State};
use crate::kinds::server::received::{Received, number_of};
use regex::{Captures, Regex};
use std::borrow::Cow;
use std::sync::LazyLock;
use toolcell_core::services::client::Notice;
use toolcell_core::{Fault, FaultKind};

impl Connection {
    /// An error ends the instance.
    pub(super) fn receive(&self, state: &mut State, line: &[u8]) -> Result<(), Fault> {
        let text = String::from_utf8_lossy(line);
        let text = without_lone_surrogates(&text);
        let received = Received::parse(&text);
        let is_taken = match &received {
            Some(request @ Received { method: Some(method), id: Some(id), .. }) => {
                self.take_request(state, method, id, request.params);
                true
            }
            Some(notification @ Received { method: Some(_), .. }) => {
                if let Some((notice, request)) = notification.notice() {
                    pass_on(state, notice, request);
                }
                true
            }
            Some(reply) => self.take_reply(state, reply, line.len())?,
            None => false,
        };
        // Real servers print banners and log lines here.
        if is_taken { Ok(()) } else { self.stray_output.push(line) }
    }

    /// Says whether it answers a request of ours.
    fn take_reply(&self, state: &mut State, received: &Received, length: usize) -> Result<bool, Fault> {
        let id = received.id.and_then(number_of).filter(|id| (1..=state.last_id).contains(id));
        let Some((id, reply)) = id.zip(received.reply()) else { return Ok(false) };
        state.probe.take_if(|(probe, _)| *probe == id);
        match state.open.get_mut(&id).filter(|open| open.unsent.is_none() && open.reply.is_none()) {
            Some(open) => {
                self.pipes.forgive(length);
                open.reply = Some((reply, self.scope.memory.reserve(length)?));
            }
            None if state.unwanted.remove(&id) => {}
            None => return Err(Fault::new(FaultKind::InvalidResult, "answered one request twice")),
        }
        Ok(true)
    }
}

/// Only progress names its request. All calls are one caller's, so the rest goes with the latest.
fn pass_on(state: &State, notice: Notice, request: Option<u64>) {
    let services = match notice {
        Notice::Progress { .. } => request.and_then(|id| state.open.get(&id)?.services.as_ref()),
        // The lists were read after such a start, so they have what a server adds to them then.
        Notice::ListChanged(_) if state.greeting.is_none() => None,
        _ => state.open.values().rev().find_map(|open| open.services.as_ref()),
    };
    if let Some(services) = services {
        services.notify(notice);
    }
}

/// JavaScript writes half of an emoji that was cut as an escape of its own, which no other language's JSON allows.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("it is valid")
    });
    if !(json.contains(r"\ud") || json.contains(r"\uD")) {
        return json.into();
    }
    ESCAPE.replace_all(json, |found: &Captures| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned())
}
