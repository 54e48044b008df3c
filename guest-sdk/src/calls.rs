//! The server's other tools. Needs the `calls` grant, and reaches only what the caller may use too.

use crate::host;
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// Why another tool gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallError {
    /// `not-found`, `invalid-arguments`, `input-required`, `busy`, `limit`, `fault` or `failed`.
    pub kind: String,
    /// What went wrong, for a model or a person to read.
    pub message: String,
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for CallError {}

impl From<host::CallError> for CallError {
    fn from(error: host::CallError) -> Self {
        Self { kind: error.kind, message: error.message }
    }
}

/// The tools that can be called, as `tools/list` has them.
pub fn tools() -> Result<Vec<Value>, CallError> {
    Ok(serde_json::from_str(&host::list_tools()?).unwrap_or_default())
}

/// Calls a tool by its listed name, and gives its whole result, which may have `isError`.
pub fn call(name: &str, arguments: impl Serialize) -> Result<Value, CallError> {
    let failed = |kind: &str, error: serde_json::Error| CallError { kind: kind.into(), message: error.to_string() };
    let arguments = serde_json::to_string(&arguments).map_err(|error| failed("invalid-arguments", error))?;
    serde_json::from_str(&host::call_tool(name, &arguments)?).map_err(|error| failed("failed", error))
}
