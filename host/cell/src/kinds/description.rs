//! What a component says it offers. It is found out once, cached, and pinned by the lock file.

use super::http_server::Endpoint;
use super::plain::Function;
use serde::{Deserialize, Serialize};
use toolcell_core::{Limits, Listing, Returned};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolcell,
    Plain,
    Command,
    HttpServer,
}

impl Kind {
    /// A plain component's arguments are checked by being decoded, which also takes forms that its schema leaves out.
    pub fn decodes_arguments(self) -> bool {
        self == Self::Plain
    }

    /// The most that a result may hold. For two kinds the cell writes it, from output that it has held to `max-output`.
    pub fn max_result(self, limits: &Limits) -> usize {
        if matches!(self, Self::Plain | Self::Command) { Returned::max_size(limits) } else { limits.max_output.0 }
    }

    /// A command has ended once it has run, and an HTTP handler is cut off at its reply.
    pub fn can_be_kept(self) -> bool {
        matches!(self, Self::Toolcell | Self::Plain)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub kind: Kind,
    /// The interfaces that a component imports, or the functions that a core module does.
    pub imports: Vec<String>,
    pub listing: Listing,
    /// What stands behind the tools of a plain component.
    pub(super) functions: Vec<Function>,
    /// How an HTTP server is spoken to.
    pub(super) endpoint: Option<Endpoint>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Description {
    /// Leaves out what only the server needs.
    pub fn for_worker(&self) -> Self {
        let empty = Self::new(self.kind, Default::default());
        Self { functions: self.functions.clone(), endpoint: self.endpoint.clone(), ..empty }
    }

    pub(super) fn new(kind: Kind, (listing, notes): (Listing, Vec<String>)) -> Self {
        Self { kind, imports: Vec::new(), listing, functions: Vec::new(), endpoint: None, notes }
    }
}
