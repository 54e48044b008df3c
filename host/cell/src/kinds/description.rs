//! What a component says it offers. It is found out once, cached, and pinned by the lock file.

use super::plain::Function;
use super::server::http::Endpoint;
use crate::sandbox::EngineKind;
use serde::{Deserialize, Serialize};
use toolcell_core::{Limits, Listing, Returned};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolcell,
    Plain,
    Command,
    HttpServer,
    /// A command that speaks MCP on its standard streams. Only a run with its grants tells what it offers.
    Server,
    /// A component that exports `act:tools`.
    Act,
    /// An Extism plug-in for hyper-mcp.
    Extism,
}

impl Kind {
    /// A plain component's arguments are checked by being decoded, which also takes forms that its schema leaves out.
    pub fn decodes_arguments(self) -> bool {
        self == Self::Plain
    }

    /// The most that a result may hold. For some kinds the cell writes it, from output that it has held to `max-output`.
    pub fn max_result(self, limits: &Limits) -> usize {
        if matches!(self, Self::Plain | Self::Command | Self::Act) {
            Returned::max_size(limits)
        } else {
            limits.max_output.0
        }
    }

    /// A command has ended once it has run, and an HTTP handler is cut off at its reply.
    pub fn can_be_kept(self) -> bool {
        matches!(self, Self::Toolcell | Self::Plain | Self::Server | Self::Act | Self::Extism)
    }

    /// Whether it is started as a program, so that the config may say which of these two kinds it is.
    pub fn is_program(self) -> bool {
        matches!(self, Self::Command | Self::Server)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub kind: Kind,
    /// The engine that its optimised code is for.
    pub engine: EngineKind,
    /// The interfaces that a component imports, or the functions that a core module does.
    pub imports: Vec<String>,
    pub listing: Listing,
    /// What stands behind the tools of a plain component.
    pub(super) functions: Vec<Function>,
    /// How an HTTP server is spoken to.
    pub(super) endpoint: Option<Endpoint>,
    /// Whether it was built by Go, whose goroutines all stand still while one is in a read that waits.
    pub(super) polls_stdin: bool,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Description {
    /// The same file as a command or as a server, if it is started as a program.
    pub fn as_kind(&self, kind: Kind) -> Self {
        match kind {
            _ if kind == self.kind || !self.kind.is_program() => self.clone(),
            Kind::Command => Self { kind, listing: super::command::describe(), ..self.clone() },
            _ => Self { kind, listing: Listing::default(), ..self.clone() },
        }
    }

    /// Leaves out what only the server needs.
    pub fn for_worker(&self) -> Self {
        // ACT's arguments are encoded by their schema.
        let tools = if self.kind == Kind::Act { self.listing.tools.clone() } else { Vec::new() };
        let empty = Self::new(self.kind, (Listing { tools, ..Listing::default() }, Vec::new()));
        Self {
            functions: self.functions.clone(),
            endpoint: self.endpoint.clone(),
            polls_stdin: self.polls_stdin,
            ..empty
        }
    }

    pub(super) fn new(kind: Kind, (listing, notes): (Listing, Vec<String>)) -> Self {
        let engine = EngineKind::Standard;
        Self {
            kind,
            engine,
            imports: Vec::new(),
            listing,
            functions: Vec::new(),
            endpoint: None,
            polls_stdin: false,
            notes,
        }
    }
}
