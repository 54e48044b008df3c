//! The entries of MCP's four lists.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One entry of a list, as MCP's newest revision writes it, under its author's name.
pub type Entry = Map<String, Value>;

pub fn text_of<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Everything of a component that a model reads in a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Listing {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<Entry>,
}

impl Listing {
    /// Each list, with the noun for one of its entries.
    pub fn lists(&self) -> [(&'static str, &[Entry]); 4] {
        [("tool", &self.tools), ("prompt", &self.prompts), ("resource", &self.resources), ("template", &self.templates)]
    }
}
