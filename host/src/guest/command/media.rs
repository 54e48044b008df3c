//! A command's output as the content block that suits its bytes.

use crate::guest::Block;
use crate::sandbox::ScratchPath;
use base64::prelude::{BASE64_STANDARD, Engine};
use infer::MatcherType;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn of_stdout(bytes: Vec<u8>) -> Block {
    String::from_utf8(bytes).map_or_else(|error| binary("stdout:".into(), error.as_bytes()), Block::Text)
}

/// A text is an embedded resource, so that it comes with its name.
pub(super) fn of_file(path: &ScratchPath, bytes: Vec<u8>) -> Block {
    let uri = format!("scratch:{}", utf8_percent_encode(path.as_str(), ESCAPED_IN_URI));
    // Silence and flat colours can be valid UTF-8. And a text can start with the few letters that mark a format.
    if bytes.contains(&0) {
        return binary(uri, &bytes);
    }
    match String::from_utf8(bytes) {
        Ok(text) => {
            let mut block = json!({ "type": "resource", "resource": { "uri": uri } });
            block["resource"]["text"] = text.into();
            Block::Other(block)
        }
        Err(error) => binary(uri, error.as_bytes()),
    }
}

fn binary(uri: String, bytes: &[u8]) -> Block {
    let format = infer::get(bytes);
    let mime_type = format.map_or("application/octet-stream", |format| format.mime_type());
    let (mut block, place) = match format.map(|format| format.matcher_type()) {
        Some(MatcherType::Image) => (json!({ "type": "image", "data": "", "mimeType": mime_type }), "/data"),
        Some(MatcherType::Audio) => (json!({ "type": "audio", "data": "", "mimeType": mime_type }), "/data"),
        _ => (
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": mime_type, "blob": "" } }),
            "/resource/blob",
        ),
    };
    // The macro would copy it.
    *block.pointer_mut(place).expect("each block has that member") = BASE64_STANDARD.encode(bytes).into();
    Block::Other(block)
}
