//! Takes in the lines that a server writes.

use super::connection::{Connection, State};
use crate::kinds::server::received::{Received, number_of};
use toolcell_core::json::without_lone_surrogates;
use toolcell_core::services::client::Notice;
use toolcell_core::{Fault, FaultKind};

impl Connection {
    /// An error ends the instance.
    pub(super) fn receive(&self, state: &mut State, line: &[u8]) -> Result<(), Fault> {
        let Some(mark) = &self.sdk_mark else { return self.receive_message(state, line) };
        // Only a result is bounded by `max-output` here. What is printed has a count of its own.
        self.pipes.forgive(line.len());
        let (printed, message) = line.split_at(memchr::memmem::find(line, mark.as_bytes()).unwrap_or(line.len()));
        self.stray_output.push(printed)?;
        message.get(mark.len()..).map_or(Ok(()), |message| self.receive_message(state, message))
    }

    fn receive_message(&self, state: &mut State, line: &[u8]) -> Result<(), Fault> {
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

/// Most notices do not name their request. All calls are one caller's, so those go with the latest.
fn pass_on(state: &State, notice: Notice, request: Option<u64>) {
    let named = request.and_then(|id| state.open.get(&id)?.services.as_ref());
    let services = match notice {
        Notice::Progress { .. } => named,
        // The lists were read after such a start, so they have what a server adds to them then.
        Notice::ListChanged(_) if state.greeting.is_none() => None,
        _ => named.or_else(|| state.open.values().rev().find_map(|open| open.services.as_ref())),
    };
    if let Some(services) = services {
        services.notify(notice);
    }
}
