//! What a component asks the operator for.

use serde_json::{Value, json};

/// Something to be granted, and the reason. List them as `export!(..., needs = [...])`.
///
/// It grants nothing: `toolcell grant` shows each to the operator, who decides.
#[derive(Clone, Debug, PartialEq)]
pub struct Need(pub(crate) Value);

impl Need {
    /// HTTP requests to an origin, such as `https://api.example.com`.
    pub fn origin(origin: &str, reason: &str) -> Self {
        Self(json!({ "kind": "origin", "origin": origin, "reason": reason }))
    }

    /// An environment variable, whose value the component can read.
    pub fn variable(name: &str, reason: &str) -> Self {
        Self(json!({ "kind": "variable", "name": name, "reason": reason }))
    }

    /// The host sends the operator's `variable` to `origin` as a bearer token. The component never sees it.
    pub fn secret(origin: &str, variable: &str, reason: &str) -> Self {
        Self(json!({ "kind": "secret", "origin": origin, "variable": variable, "reason": reason }))
            .in_header("Authorization", "Bearer ")
    }

    /// Puts a secret into another header, after `prefix`.
    pub fn in_header(mut self, header: &str, prefix: &str) -> Self {
        self.0["header"] = header.into();
        self.0["prefix"] = prefix.into();
        self
    }

    /// A folder of the operator's choice, at this absolute path.
    pub fn folder(path: &str, write: bool, reason: &str) -> Self {
        Self(json!({ "kind": "folder", "path": path, "write": write, "reason": reason }))
    }

    /// Calls of the other tools that match a pattern, such as `text/*`.
    pub fn calls(tools: &str, reason: &str) -> Self {
        Self(json!({ "kind": "calls", "tools": tools, "reason": reason }))
    }

    /// The key-value store.
    pub fn store(reason: &str) -> Self {
        Self(json!({ "kind": "store", "reason": reason }))
    }

    /// More time for each call than the usual 30 seconds.
    pub fn time(seconds: u32, reason: &str) -> Self {
        Self(json!({ "kind": "time", "seconds": seconds, "reason": reason }))
    }

    /// More memory for each call than the usual 256 MiB.
    pub fn memory(mebibytes: u32, reason: &str) -> Self {
        Self(json!({ "kind": "memory", "mebibytes": mebibytes, "reason": reason }))
    }
}
