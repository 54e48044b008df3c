//! A command's output as the content block that suits its bytes.

use super::scratch_path::ScratchPath;
use infer::MatcherType;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use toolcell_core::returned::{Body, Content, Contents, Media};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn of_stdout(bytes: Vec<u8>) -> Content {
    String::from_utf8(bytes).map_or_else(|error| binary("stdout:".into(), error.into_bytes()), Content::Text)
}

/// A text is an embedded resource, so that it comes with its name.
pub(super) fn of_file(path: &ScratchPath, bytes: Vec<u8>) -> Content {
    let uri = format!("scratch:{}", utf8_percent_encode(path.as_str(), ESCAPED_IN_URI));
    // Silence and flat colours can be valid UTF-8. And a text can start with the few letters that mark a format.
    if bytes.contains(&0) {
        return binary(uri, bytes);
    }
    match String::from_utf8(bytes) {
        Ok(text) => embedded(uri, None, Body::Text(text)),
        Err(error) => binary(uri, error.into_bytes()),
    }
}

fn binary(uri: String, bytes: Vec<u8>) -> Content {
    let format = infer::get(&bytes);
    let mime_type = format.map_or("application/octet-stream", |format| format.mime_type()).to_owned();
    match format.map(|format| format.matcher_type()) {
        Some(MatcherType::Image) => Content::Image(Media { data: bytes.into(), mime_type, extra: None }),
        Some(MatcherType::Audio) => Content::Audio(Media { data: bytes.into(), mime_type, extra: None }),
        _ => embedded(uri, Some(mime_type), Body::Bytes(bytes.into())),
    }
}

fn embedded(uri: String, mime_type: Option<String>, body: Body) -> Content {
    Content::Embedded { contents: Box::new(Contents { uri, mime_type, body, extra: None }), extra: None }
}
