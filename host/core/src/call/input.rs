//! What goes into a guest.

use super::{CallScope, Reservation};
use crate::GuestError;
use crate::json::{self, Extent, SharedText};
use crate::{lane, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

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
    /// Asks for the resources that match a template now.
    ResourceList,
    Completion {
        /// The template or resource whose variable is completed. It is absent for a prompt's argument.
        uri: Option<String>,
        argument: String,
        typed: String,
        others: Pairs,
    },
    /// These are for a server on stdio alone, whose instance the call's `keep` names.
    Server(ServerInput),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum ServerInput {
    /// Is the instance's life. It has no deadline, ends with a fault, and lends the guest its scope and its services.
    Live(Launch),
    /// Asks for all of its lists, as the JSON of [`crate::Offered`].
    List,
    /// The same, but it fails at once if the server has no resources, or waits for an answer.
    ListForResources,
    /// Ends its input, and gives it a moment to exit.
    Stop,
    /// Lets an SDK's guest run until the work that its calls have left is done. The result says whether it is.
    FinishWork,
    /// Says that the questions of the round with this state will not be answered.
    GiveUp(String),
}

/// What a cell must know of a server beside its settings. The server checks each question against the grants again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub may_show_forms: bool,
    pub may_open_urls: bool,
    pub may_sample: bool,
    pub has_own_files: bool,
    /// A guest of the SDK for Python or TypeScript has this, and speaks their dialect. It is what its runtime needs
    /// to start it, and comes first in its input, as a fresh instance would otherwise ask for several files.
    pub sdk_entry: Option<bytes::Bytes>,
}

impl Launch {
    pub fn is_of_sdk(&self) -> bool {
        self.sdk_entry.is_some()
    }
}

impl Input {
    pub fn is_life_of_server(&self) -> bool {
        matches!(self, Self::Server(ServerInput::Live(_)))
    }
}

/// What a call has learnt in its earlier rounds. Each round enters the guest anew with this.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answers {
    pub rounds: usize,
    /// What the guest asked to be reminded of.
    pub state: Option<String>,
    /// The mark of the instance that waits for the answers, if the guest is a server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    pub by_key: BTreeMap<String, Box<RawValue>>,
}

/// Pays for the decoded form of arguments. If no call could ever pay that much, the arguments are to blame.
pub fn reserve_for_arguments(scope: &CallScope, bytes: usize) -> Result<Reservation, GuestError> {
    let limit = scope.limits().memory;
    if bytes > limit.0 {
        let why = format!("the arguments would take more than {limit} once decoded, the limit that `memory` sets");
        return Err(GuestError::BadArguments(why));
    }
    Ok(scope.memory.reserve(bytes)?)
}

/// Parses a tool's arguments into a tree, for a kind of guest that has no use for their text.
pub async fn parse_arguments(scope: &CallScope, json: &str) -> Result<(Value, Reservation), GuestError> {
    lane::before_work_on(json.len()).await;
    let memory = reserve_for_arguments(scope, Extent::of(json.as_bytes()).tree_size())?;
    refuse_repeated_key(json).map_err(GuestError::BadArguments)?;
    let unreadable = |error| format!("the arguments cannot be read: {}", json::reason(&error));
    Ok((serde_json::from_str(json).map_err(unreadable).map_err(GuestError::BadArguments)?, memory))
}

/// The validator would check one of the two values, and the reader might take the other.
pub fn refuse_repeated_key(json: &str) -> Result<(), String> {
    json::repeated_key(json).map_or(Ok(()), |key| Err(format!("an object has the key `{}` twice", text::name(&key))))
}
