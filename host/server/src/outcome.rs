//! How a call ends when nothing faults: checked, and in the form of MCP's newest revision.

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use toolcell_core::json::escaped_length;
use toolcell_core::{Reservation, object};

pub enum RoundOutcome {
    Complete(Complete),
    InputRequired(InputRequired),
    Failed(Failure),
}

/// A result whose form has been checked.
#[derive(Default)]
pub struct Complete {
    /// Only a tool's result has it.
    pub content: Option<Vec<Block>>,
    /// This passes through as the guest wrote it.
    pub structured: Option<Box<RawValue>>,
    /// The other members of the result. Most results of tools have none.
    pub members: Map<String, Value>,
    /// About how many bytes it takes.
    pub size: usize,
    /// Pays for those bytes until the result is dropped.
    pub memory: Option<Reservation>,
}

/// A content block.
#[derive(Debug)]
pub enum Block {
    /// A text block with no other member.
    Text(String),
    Other(Value),
}

pub struct InputRequired {
    pub questions: Vec<(String, Question)>,
    pub state: Option<String>,
    /// Pays for the questions while they wait for their answers.
    pub memory: Reservation,
}

/// Each case holds the `params` of its request.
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
    /// An error with a code of the guest's own.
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

    /// About how long it is as JSON. Escapes can make that six times its size.
    pub fn json_length(&self) -> usize {
        let block = |block: &Block| match block {
            Block::Text(text) => escaped_length(text) + 32,
            Block::Other(other) => json_length(other),
        };
        let structured = self.structured.as_ref().map_or(0, |json| json.get().len());
        structured + self.blocks().iter().map(block).sum::<usize>() + members_length(&self.members)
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

fn json_length(value: &Value) -> usize {
    match value {
        Value::String(text) => escaped_length(text) + 3,
        Value::Array(items) => items.iter().map(json_length).sum::<usize>() + 3,
        Value::Object(members) => members_length(members) + 3,
        _ => 8,
    }
}

fn members_length(members: &Map<String, Value>) -> usize {
    members.iter().map(|(key, value)| escaped_length(key) + 3 + json_length(value)).sum()
}
