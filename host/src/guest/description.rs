//! What a component says it offers. It is found out once, cached, and pinned by the lock file.

use super::Listing;
use super::http_server::Endpoint;
use super::plain::Function;
use super::vetting::Vetting;
use crate::text;
use serde::{Deserialize, Serialize};

const MAX_LINES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolcell,
    Plain,
    Command,
    HttpServer,
}

impl Kind {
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
    pub functions: Vec<Function>,
    /// How an HTTP server is spoken to.
    pub endpoint: Option<Endpoint>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Description {
    /// Holds what the compiler's process has sent to the bounds that an honest one keeps.
    pub fn vetted(self) -> Self {
        let lines =
            |texts: Vec<String>, length| texts.iter().take(MAX_LINES).map(|it| text::line(it, length)).collect();
        Self {
            listing: Vetting::again(self.listing),
            imports: lines(self.imports, 1000),
            notes: lines(self.notes, 16_000),
            ..self
        }
    }

    pub(super) fn new(kind: Kind, (listing, notes): (Listing, Vec<String>)) -> Self {
        Self { kind, imports: Vec::new(), listing, functions: Vec::new(), endpoint: None, notes }
    }
}
