//! What a call reached for outside its cell.

use super::Fault;
use crate::config::Origin;
use parking_lot::Mutex;
use std::sync::Arc;

const MAX_DENIALS: usize = 8;

/// Something that a guest tried and was not granted.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    /// For the client and the log. It names nothing of the host.
    pub request: String,
    /// For the log alone: the config line that would allow it, or why none can.
    pub remedy: String,
}

/// Shared with the tasks that carry a call's HTTP requests.
#[derive(Clone, Default)]
pub(super) struct Trail(Arc<Mutex<Marks>>);

#[derive(Default)]
pub(super) struct Marks {
    pub(super) origins: Vec<Origin>,
    pub(super) denials: Vec<Denial>,
    /// A limit that was reached where the guest could only be handed an error.
    pub(super) fault: Option<Fault>,
}

impl Trail {
    pub(super) fn deny(&self, request: impl Into<String>, remedy: impl Into<String>) {
        let (denial, denials) = (Denial { request: request.into(), remedy: remedy.into() }, &mut self.0.lock().denials);
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            denials.push(denial);
        }
    }

    /// Bounded by `max-requests`.
    pub(super) fn reach(&self, origin: &Origin) {
        let origins = &mut self.0.lock().origins;
        if !origins.contains(origin) {
            origins.push(origin.clone());
        }
    }

    pub(super) fn fail(&self, fault: Fault) {
        self.0.lock().fault.get_or_insert(fault);
    }

    pub(super) fn take(&self) -> Marks {
        std::mem::take(&mut self.0.lock())
    }
}
