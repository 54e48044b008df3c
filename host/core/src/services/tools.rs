//! Calls of the server's other tools.

use serde::{Deserialize, Serialize};

/// What a guest wants of the server's other tools.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToolRequest {
    List,
    Call { name: String, arguments: String },
}

/// The list or the result, as JSON.
pub type ToolAnswer = Result<String, ToolError>;

#[derive(Debug, Serialize, Deserialize)]
pub struct ToolError {
    pub kind: ToolErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ToolErrorKind {
    NotFound,
    InvalidArguments,
    InputRequired,
    Busy,
    Limit,
    Fault,
    Failed,
}

impl ToolErrorKind {
    pub fn with(self, message: impl Into<String>) -> ToolError {
        ToolError { kind: self, message: message.into() }
    }

    /// Its name in `wit/mcp.wit`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotFound => "not-found",
            Self::InvalidArguments => "invalid-arguments",
            Self::InputRequired => "input-required",
            Self::Busy => "busy",
            Self::Limit => "limit",
            Self::Fault => "fault",
            Self::Failed => "failed",
        }
    }
}
