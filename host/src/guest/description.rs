//! What a component says it offers. It is found out once, cached, and pinned by the lock file.

use super::Listing;
use super::plain::Function;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolcell,
    Plain,
    Command,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub kind: Kind,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
    pub listing: Listing,
    /// What stands behind the tools of a plain component.
    pub functions: Vec<Function>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}
