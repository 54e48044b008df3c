//! A question that a server has for the client.

use serde_json::value::RawValue;
use toolcell_core::Reservation;
use toolcell_core::returned::Question;

/// A request of the server's that waits for the client.
pub(super) struct Asked {
    /// The server's id for it, as JSON.
    pub(super) id: Box<RawValue>,
    /// The key of its answer. It is new for each, as the answers of all rounds come back together.
    pub(super) key: String,
    /// What `can-ask` calls it. An SDK's guest has asked that itself if it cares, and so its questions have none.
    pub(super) kind: Option<&'static str>,
    /// For an SDK's guest this is the whole request.
    pub(super) params: String,
    pub(super) _memory: Reservation,
}

impl Asked {
    pub(super) fn question(&self) -> (String, Question) {
        let wrap = match self.kind {
            Some("sampling") => Question::Sampling,
            Some(_) => Question::Elicitation,
            None => Question::Json,
        };
        (self.key.clone(), wrap(self.params.clone()))
    }
}
