//! What goes into a guest.

use super::schema::CheckerPool;
use super::{Answers, CallContext, KeptCell, NestedCalls, Reference};
use crate::json::SharedText;
use crate::sandbox::{CallScope, Fault, Reservation, Sandbox};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Names with their values.
pub type Pairs = Vec<(String, String)>;

#[derive(Clone, Serialize, Deserialize)]
pub enum Input {
    /// The arguments, as a JSON object.
    Tool(SharedText),
    Prompt(Pairs),
    Resource {
        uri: String,
        variables: Pairs,
    },
    /// The resources that match a template now.
    ResourceList,
    Completion {
        #[serde(with = "ReferenceForm")]
        target: Reference,
        argument: String,
        typed: String,
        others: Pairs,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Reference")]
enum ReferenceForm {
    Prompt(String),
    Template(String),
    Json(String),
}

/// One entry into a guest.
pub struct GuestCall<'a> {
    pub sandbox: &'a Sandbox,
    pub checkers: &'a Arc<CheckerPool>,
    pub scope: &'a Arc<CallScope>,
    /// There is none while a guest describes itself.
    pub context: Option<Arc<dyn CallContext>>,
    pub answers: Option<Arc<Answers>>,
    pub nested_calls: Option<Arc<dyn NestedCalls>>,
    /// With `keep`, the call takes its instance from here if there is one, and leaves it here unless it faults.
    pub kept: Option<&'a KeptCell>,
}

/// Why a guest gave no outcome.
#[derive(Debug)]
pub enum GuestError {
    /// The text names the field and what was expected.
    BadArguments(String),
    Fault(Fault),
}

impl From<Fault> for GuestError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl GuestCall<'_> {
    /// Pays for the decoded form of arguments. If no call could ever pay that much, the arguments are to blame.
    pub(super) fn reserve_for_arguments(&self, bytes: usize) -> Result<Reservation, GuestError> {
        let limit = self.scope.limits().memory;
        if bytes > limit.0 {
            let why = format!("the arguments would take more than {limit} once decoded, the limit that `memory` sets");
            return Err(GuestError::BadArguments(why));
        }
        Ok(self.scope.memory.reserve(bytes)?)
    }
}
