//! What a running guest can say to the client, and learn of its request.

use super::Level;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// The text of a notice is cut off at this length.
pub const MAX_NOTICE: usize = 16 * 1024;

/// No method waits, and each takes whatever the guest passed.
pub trait CallContext: Send + Sync {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>);
    fn log(&self, level: Level, json: &str);
    fn can_ask(&self, kind: &str) -> bool;
    /// The request's `_meta`, as JSON.
    fn meta(&self) -> String;
    fn list_changed(&self, feature: &str);
    fn resource_updated(&self, uri: &str);
}

/// What a call has learnt in its earlier rounds. No cell waits for an answer: each round starts a new one with this.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answers {
    pub rounds: usize,
    /// What the guest asked to be reminded of.
    pub state: Option<String>,
    pub by_key: BTreeMap<String, Box<RawValue>>,
}
