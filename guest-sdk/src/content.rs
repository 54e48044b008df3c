use crate::Contents;
use crate::bindings::types;
use serde_json::{Value, json};

/// One block of a tool's result or of a prompt's message.
#[derive(Clone, Debug, PartialEq)]
pub struct Content(pub(crate) types::Content);

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(types::Content::Text(text.into()))
    }

    /// An image, as the bytes of its file.
    pub fn image(data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        Self(types::Content::Image(media(data.into(), mime_type)))
    }

    /// A sound, as the bytes of its file.
    pub fn audio(data: impl Into<Vec<u8>>, mime_type: &str) -> Self {
        Self(types::Content::Audio(media(data.into(), mime_type)))
    }

    /// A resource, included whole.
    pub fn embedded(contents: Contents) -> Self {
        Self(types::Content::Embedded(types::Embedded { contents: contents.0, extra: None }))
    }

    /// A link to a resource that the client can read.
    pub fn link(uri: &str, name: &str) -> Self {
        Self::json(json!({ "type": "resource_link", "uri": uri, "name": name }))
    }

    /// Any content block, as MCP revision 2026-07-28 writes it.
    pub fn json(block: Value) -> Self {
        Self(types::Content::Json(block.to_string()))
    }

    /// Sets a further member of the block, such as `annotations`.
    pub fn with(mut self, key: &str, value: Value) -> Self {
        match &mut self.0 {
            types::Content::Text(text) => {
                return Self::json(json!({ "type": "text", "text": text, key: value }));
            }
            types::Content::Image(types::Media { extra, .. })
            | types::Content::Audio(types::Media { extra, .. })
            | types::Content::Embedded(types::Embedded { extra, .. }) => {
                *extra = Some(with_member(extra.as_deref(), key, value));
            }
            types::Content::Json(block) => *block = with_member(Some(block), key, value),
        }
        self
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

fn media(data: Vec<u8>, mime_type: &str) -> types::Media {
    types::Media { data, mime_type: mime_type.to_owned(), extra: None }
}

/// The JSON `object` with one more member.
pub(crate) fn with_member(object: Option<&str>, key: &str, value: Value) -> String {
    let mut members: serde_json::Map<_, _> =
        object.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    members.insert(key.to_owned(), value);
    Value::Object(members).to_string()
}
