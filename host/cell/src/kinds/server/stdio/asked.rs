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
    /// What `can-ask` calls it.
    pub(super) kind: &'static str,
    pub(super) params: String,
    pub(super) _memory: Reservation,
}

impl Asked {
    pub(super) fn question(&self) -> (String, Question) {
        let wrap = if self.kind == "sampling" { Question::Sampling } else { Question::Elicitation };
        (self.key.clone(), wrap(self.params.clone()))
    }
}
