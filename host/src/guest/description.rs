//! What a component says it offers. It is found out once, cached, and pinned by the lock file.

use super::Listing;
use super::http_server::Endpoint;
use super::plain::Function;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolcell,
    Plain,
    Command,
    HttpServer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub kind: Kind,
    /// The interfaces that a component imports, or the functions that a core module does.
    pub imports: Vec<String>,
    pub listing: Listing,
    /// What stands behind the tools of a plain component.
    pub functions: Vec<Function>,
    /// How an HTTP server is spoken to.
    pub endpoint: Option<Endpoint>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Description {
    pub(super) fn new(kind: Kind, (listing, notes): (Listing, Vec<String>)) -> Self {
        Self { kind, imports: Vec::new(), listing, functions: Vec::new(), endpoint: None, notes }
    }
}
