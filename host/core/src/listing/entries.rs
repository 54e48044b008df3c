//! The entries of MCP's four lists.

use super::About;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One entry of a list, as MCP's newest revision writes it, under its author's name.
pub type Entry = Map<String, Value>;

pub fn text_of<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Some clients refuse `$schema`. It stays beside `$defs`, where MCP's conformance suite looks for it.
pub fn drop_default_dialect(tool: &mut Entry) {
    let is_default = |dialect: &Value| {
        dialect.as_str().is_some_and(|it| it.trim_end_matches('#') == "https://json-schema.org/draft/2020-12/schema")
    };
    for key in ["inputSchema", "outputSchema"] {
        if let Some(Value::Object(schema)) = tool.get_mut(key)
            && schema.get("$schema").is_some_and(is_default)
            && !schema.contains_key("$defs")
        {
            schema.shift_remove("$schema");
        }
    }
}

/// Everything of a component that a model or an operator reads before any call.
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
    #[serde(skip_serializing_if = "About::is_empty")]
    pub about: About,
}

impl Listing {
    /// Each list, with the noun for one of its entries.
    pub fn lists(&self) -> [(&'static str, &[Entry]); 4] {
        [("tool", &self.tools), ("prompt", &self.prompts), ("resource", &self.resources), ("template", &self.templates)]
    }
}

/// Unlike `json!`, this moves its values.
pub fn object<const N: usize>(members: [(&str, Value); N]) -> Entry {
    members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// Removes the keys of `_meta` that belong to the protocol: those whose prefix has
/// `modelcontextprotocol` or `mcp` among its labels, which takes in the rule of every revision.
pub fn strip_protocol_meta(members: &mut Map<String, Value>) {
    let is_reserved = |label: &str| ["modelcontextprotocol", "mcp"].iter().any(|word| label.eq_ignore_ascii_case(word));
    let is_owned = |key: &str| match key.split_once('/') {
        Some((prefix, _)) => prefix.split('.').any(is_reserved),
        None => ["progressToken", "traceparent", "tracestate", "baggage"].contains(&key),
    };
    if let Some(Value::Object(meta)) = members.get_mut("_meta") {
        meta.retain(|key, _| !is_owned(key));
    }
}
