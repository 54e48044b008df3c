//! The types of `act:tools`, which are the same at 0.1 and 0.2.

use wasmtime::component::{ComponentType, Lift, StreamReader};

/// Each value is CBOR.
pub(super) type Metadata = Vec<(String, Vec<u8>)>;

#[derive(ComponentType, Lift)]
#[component(variant)]
pub(super) enum LocalizedString {
    #[component(name = "plain")]
    Plain(String),
    /// Each pair is a language and a text.
    #[component(name = "localized")]
    Localized(Vec<(String, String)>),
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct Error {
    pub(super) kind: String,
    pub(super) message: LocalizedString,
    pub(super) metadata: Metadata,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct ToolDefinition {
    pub(super) name: String,
    pub(super) description: LocalizedString,
    #[component(name = "parameters-schema")]
    pub(super) parameters_schema: String,
    pub(super) metadata: Metadata,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct ListToolsResponse {
    #[component(name = "metadata")]
    _metadata: Metadata,
    pub(super) tools: Vec<ToolDefinition>,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(super) struct ContentPart {
    pub(super) data: Vec<u8>,
    #[component(name = "mime-type")]
    pub(super) mime_type: Option<String>,
    pub(super) metadata: Metadata,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub(super) enum ToolEvent {
    #[component(name = "content")]
    Content(ContentPart),
    #[component(name = "error")]
    Error(Error),
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub(super) enum ToolResult {
    #[component(name = "immediate")]
    Immediate(Vec<ToolEvent>),
    #[component(name = "streaming")]
    Streaming(StreamReader<ToolEvent>),
}

impl LocalizedString {
    /// A client does not say its language, so this is the English text, or else the first.
    pub(super) fn text(&self) -> &str {
        match self {
            Self::Plain(text) => text,
            Self::Localized(texts) => {
                let english = texts.iter().find(|(language, _)| language.split('-').next() == Some("en"));
                english.or(texts.first()).map_or("", |(_, text)| text)
            }
        }
    }

    fn heap_size(&self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            Self::Localized(texts) => size_of_pairs(texts),
        }
    }
}

impl ToolEvent {
    pub(super) fn heap_size(&self) -> usize {
        match self {
            Self::Content(ContentPart { data, mime_type, metadata }) => {
                data.len() + mime_type.as_ref().map_or(0, String::len) + size_of_pairs(metadata)
            }
            Self::Error(Error { kind, message, metadata }) => {
                kind.len() + message.heap_size() + size_of_pairs(metadata)
            }
        }
    }
}

fn size_of_pairs(pairs: &[(String, impl AsRef<[u8]>)]) -> usize {
    size_of_val(pairs) + pairs.iter().map(|(key, value)| key.len() + value.as_ref().len()).sum::<usize>()
}
