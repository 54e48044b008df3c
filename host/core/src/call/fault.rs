//! Why a call ended without a result.

use crate::bounded::Bounded;
use crate::limits::Limits;
use crate::text;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

pub const MAX_STACK_FRAMES: usize = 32;
const MAX_MESSAGE: usize = 1000;

/// The `kind` in an error's `data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FaultKind {
    Panic,
    Trap,
    StackOverflow,
    Exit,
    Timeout,
    Memory,
    Output,
    Resource,
    InvalidResult,
    Host,
    /// The component's worker process died, hung or broke the rules.
    Worker,
}

impl FaultKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Panic => "panic",
            Self::Trap => "trap",
            Self::StackOverflow => "stack_overflow",
            Self::Exit => "exit",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Output => "output",
            Self::Resource => "resource",
            Self::InvalidResult => "invalid_result",
            Self::Host => "host",
            Self::Worker => "worker",
        }
    }
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// One line that a client may see. It completes a sentence that starts with the tool's name.
    pub message: String,
    /// The demangled frames, innermost first. Only the log gets them.
    pub backtrace: Bounded<String, MAX_STACK_FRAMES>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Display) -> Self {
        Self { kind, message: text::line(&message.to_string(), MAX_MESSAGE), backtrace: Bounded::default() }
    }

    /// `did` is followed by the limit's value, as in "ran longer than".
    pub fn limit(kind: FaultKind, did: &str, value: impl Display, setting: &str) -> Self {
        Self::new(kind, format_args!("{did} {value}, the limit that `{setting}` sets"))
    }

    pub fn too_much_output(limits: &Limits) -> Self {
        Self::limit(FaultKind::Output, "produced more output than", limits.max_output, "max-output")
    }

    pub fn invalid_result(why: impl Display) -> Self {
        Self::new(FaultKind::InvalidResult, format_args!("returned an invalid result: {why}"))
    }
}
