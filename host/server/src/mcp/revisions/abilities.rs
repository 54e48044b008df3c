//! The questions that a client can answer, and whether it takes tasks.

use super::Revision::{self, Jun2025, Nov2025};
use serde_json::{Map, Value};

pub(in crate::mcp) const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

#[derive(Clone, Copy, Default)]
pub(in crate::mcp) struct Abilities {
    pub(in crate::mcp) forms: bool,
    pub(in crate::mcp) urls: bool,
    pub(in crate::mcp) sampling: bool,
    pub(in crate::mcp) sampling_tools: bool,
    pub(in crate::mcp) roots: bool,
    pub(in crate::mcp) tasks: bool,
}

impl Abilities {
    /// What a client declares counts only if its revision has it.
    pub(in crate::mcp) fn declared(capabilities: &Map<String, Value>, revision: Revision) -> Self {
        let section = |name| capabilities.get(name).and_then(Value::as_object);
        let has = |name, key| section(name).is_some_and(|section| section.contains_key(key));
        // With neither mode named, the capability means forms.
        let has_forms = section("elicitation").is_some() && (has("elicitation", "form") || !has("elicitation", "url"));
        Self {
            forms: has_forms && revision >= Jun2025,
            urls: has("elicitation", "url") && revision >= Nov2025,
            sampling: section("sampling").is_some(),
            sampling_tools: has("sampling", "tools") && revision >= Nov2025,
            roots: section("roots").is_some(),
            tasks: has("extensions", TASKS_EXTENSION) && revision.is_stateless(),
        }
    }

    /// `kind` is a name that `can-ask` takes.
    pub(in crate::mcp) fn has(self, kind: &str) -> bool {
        match kind {
            "form" => self.forms,
            "url" => self.urls,
            "sampling" => self.sampling,
            "sampling-tools" => self.sampling_tools,
            "roots" => self.roots,
            _ => false,
        }
    }
}
