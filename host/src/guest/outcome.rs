//! How a call ends when nothing faults, in the form of MCP's newest revision.

use super::Entry;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

#[derive(Debug)]
pub enum Outcome {
    Complete(Complete),
    InputRequired(InputRequired),
    Failed(Failure),
}

/// A result whose form has been checked.
#[derive(Debug, Default)]
pub struct Complete {
    /// Only a tool's result has it.
    pub content: Option<Vec<Block>>,
    /// Passes through as the guest wrote it.
    pub structured: Option<Box<RawValue>>,
    /// All the others. Most results of tools have none.
    pub members: Map<String, Value>,
    /// About how many bytes it takes.
    pub size: usize,
}

/// A content block.
#[derive(Debug)]
pub enum Block {
    /// With no other member.
    Text(String),
    Other(Value),
}

#[derive(Debug)]
pub struct InputRequired {
    pub questions: Vec<(String, Question)>,
    pub state: Option<String>,
}

/// Each with the `params` of its request.
#[derive(Debug)]
pub enum Question {
    Form(Value),
    Visit(Value),
    Sampling(Value),
    Roots,
}

#[derive(Debug)]
pub enum Failure {
    NotFound,
    InvalidParams(String),
    Internal(String),
    /// With a code of the guest's own.
    Other {
        code: i64,
        message: String,
        data: Option<Value>,
    },
}

impl Complete {
    /// A tool's result with one text.
    pub fn text(text: String, is_error: bool) -> Self {
        let mut result = Self::default();
        result.push_text(text);
        if is_error {
            result.members.insert("isError".into(), true.into());
        }
        result
    }

    pub fn push_text(&mut self, text: String) {
        self.size += text.len();
        self.content.get_or_insert_default().push(Block::Text(text));
    }

    pub fn blocks(&self) -> &[Block] {
        self.content.as_deref().unwrap_or_default()
    }

    pub fn is_error(&self) -> bool {
        self.members.get("isError").is_some_and(|flag| flag == true)
    }
}

impl Block {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Other(block) => block["text"].as_str(),
        }
    }
}

impl From<Block> for Value {
    fn from(block: Block) -> Self {
        match block {
            Block::Text(text) => object([("type", "text".into()), ("text", text.into())]).into(),
            Block::Other(block) => block,
        }
    }
}

/// Unlike `json!`, this moves its values.
pub(super) fn object<const N: usize>(members: [(&str, Value); N]) -> Entry {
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
