//! What a guest has returned, whatever its kind and wherever it ran. Nothing in it has been checked.
//!
//! Free JSON stays text here, so that the server can measure it before it builds a tree.

use super::Fault;
use crate::bounded::Bounded;
use crate::limits::Limits;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// The most items in one list of a result. An empty item takes two bytes in a frame, and about a hundred in memory.
const MAX_PARTS: usize = 1 << 18;

pub type Parts<T> = Bounded<T, MAX_PARTS>;

/// Each `extra` is a JSON object of further members.
#[derive(Debug, Serialize, Deserialize)]
pub enum Returned {
    Tool(ToolResult),
    Prompt {
        messages: Parts<Message>,
        extra: Option<String>,
    },
    Resource {
        contents: Parts<Contents>,
        extra: Option<String>,
    },
    ResourceList(Parts<ResourceInfo>),
    Suggestions {
        values: Parts<String>,
        total: Option<u32>,
        has_more: bool,
    },
    /// A whole result, as MCP writes it.
    Json(String),
    InputRequired {
        questions: Parts<(String, Question)>,
        state: Option<String>,
    },
    Failed(Failure),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ToolResult {
    pub content: Parts<Content>,
    pub structured: Option<String>,
    pub is_error: bool,
    pub extra: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Content {
    Text(String),
    Image(Media),
    Audio(Media),
    Embedded { contents: Box<Contents>, extra: Option<String> },
    Json(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Media {
    pub data: Bytes,
    pub mime_type: String,
    pub extra: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    pub uri: String,
    pub mime_type: Option<String>,
    pub body: Body,
    pub extra: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Body {
    Text(String),
    Bytes(Bytes),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    User(Content),
    Assistant(Content),
    Json(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ResourceInfo {
    pub name: String,
    pub uri: String,
    pub description: Option<String>,
    pub mime_type: Option<String>,
    pub extra: Option<String>,
}

/// The first two cases hold the `params` of their request, and `Json` a whole request.
#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    Elicitation(String),
    Sampling(String),
    Roots,
    Json(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    NotFound,
    InvalidParams(String),
    Internal(String),
    /// An error with a code, as JSON.
    Json(String),
}

/// Collects one list of a result, unless it is longer than the server would read.
pub fn parts<T>(items: impl IntoIterator<Item = T>) -> Result<Parts<T>, Fault> {
    let parts: Parts<T> = items.into_iter().take(MAX_PARTS + 1).collect();
    if parts.0.len() > MAX_PARTS {
        return Err(Fault::new(
            super::FaultKind::Output,
            format_args!("returned a list of more than {MAX_PARTS} parts"),
        ));
    }
    Ok(parts)
}

impl Returned {
    /// The most bytes that a cell hands over. It holds its guest to `max-output`, and Base64 or the copy of a structured
    /// result as text can then make the result longer.
    pub fn max_size(limits: &Limits) -> usize {
        limits.max_output.0.saturating_mul(3).saturating_add(1 << 20)
    }

    /// How much memory it takes. A guest can point many strings at the same bytes, so its own memory says nothing of that.
    pub fn heap_size(&self) -> usize {
        match self {
            Self::Tool(ToolResult { content, structured, extra, .. }) => {
                size_of_all(content, Content::heap_size) + length(structured) + length(extra)
            }
            Self::Prompt { messages, extra } => size_of_all(messages, Message::heap_size) + length(extra),
            Self::Resource { contents, extra } => size_of_all(contents, Contents::heap_size) + length(extra),
            Self::ResourceList(resources) => size_of_all(resources, ResourceInfo::heap_size),
            Self::Suggestions { values, .. } => size_of_all(values, String::len),
            Self::InputRequired { questions, state } => {
                size_of_all(questions, |(key, question)| key.len() + question.heap_size()) + length(state)
            }
            Self::Failed(Failure::NotFound) => 0,
            Self::Json(text)
            | Self::Failed(Failure::InvalidParams(text) | Failure::Internal(text) | Failure::Json(text)) => text.len(),
        }
    }
}

impl ToolResult {
    pub fn text(text: String, is_error: bool) -> Self {
        Self { content: Bounded(vec![Content::Text(text)]), is_error, ..Self::default() }
    }
}

impl Content {
    fn heap_size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) => text.len(),
            Self::Image(media) | Self::Audio(media) => media.data.len() + media.mime_type.len() + length(&media.extra),
            Self::Embedded { contents, extra } => size_of::<Contents>() + contents.heap_size() + length(extra),
        }
    }
}

impl Contents {
    fn heap_size(&self) -> usize {
        let body = match &self.body {
            Body::Text(text) => text.len(),
            Body::Bytes(bytes) => bytes.len(),
        };
        self.uri.len() + length(&self.mime_type) + body + length(&self.extra)
    }
}

impl Message {
    fn heap_size(&self) -> usize {
        match self {
            Self::User(content) | Self::Assistant(content) => content.heap_size(),
            Self::Json(json) => json.len(),
        }
    }
}

impl ResourceInfo {
    fn heap_size(&self) -> usize {
        self.name.len() + self.uri.len() + length(&self.description) + length(&self.mime_type) + length(&self.extra)
    }
}

impl Question {
    fn heap_size(&self) -> usize {
        match self {
            Self::Elicitation(json) | Self::Sampling(json) | Self::Json(json) => json.len(),
            Self::Roots => 0,
        }
    }
}

fn length(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}

fn size_of_all<T>(parts: &Parts<T>, heap_size: impl Fn(&T) -> usize) -> usize {
    size_of_val(parts.0.as_slice()) + parts.0.iter().map(heap_size).sum::<usize>()
}
