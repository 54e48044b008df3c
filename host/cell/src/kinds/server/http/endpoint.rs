//! Where such a guest answers, and in which revision of MCP.

use crate::kinds::server::message::{Message, STATELESS};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HOST};
use http::{HeaderValue, Request};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use toolcell_core::MirroredArgument;

/// Each cell gets one request at a time, so all can have the same id.
pub(super) const ID: u64 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Endpoint {
    pub(super) path: String,
    pub(super) revision: String,
    /// Whether each instance must be initialized first. Many cannot take a second request, so none gets one needlessly.
    pub(super) needs_handshake: bool,
    /// For each tool that has any, the arguments that it wants repeated in headers.
    pub(super) mirrored: BTreeMap<String, Vec<MirroredArgument>>,
}

impl Endpoint {
    /// `mirrored` are the headers that repeat some of a tool's arguments.
    pub(super) fn request(
        &self,
        message: &Message,
        mirrored: &[(&str, String)],
        session: Option<&HeaderValue>,
    ) -> http::Result<Request<Vec<u8>>> {
        let body = message.to_json(ID, &self.revision, &json!({}));
        let mut request = Request::post(&self.path)
            .header(HOST, "localhost")
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json")
            .header(CONTENT_LENGTH, body.len());
        // An older server refuses a revision in the header that it would have negotiated down in the body.
        if message.method != "initialize" {
            request = request.header("mcp-protocol-version", &self.revision);
        }
        if let Some(session) = session {
            request = request.header("mcp-session-id", session);
        }
        if self.revision == STATELESS {
            let name = ["name", "uri"].into_iter().find_map(|key| message.params.get(key)?.as_str());
            let standard = [("mcp-method", message.method)].into_iter().chain(name.map(|name| ("mcp-name", name)));
            for (header, text) in standard.chain(mirrored.iter().map(|(header, text)| (*header, &**text))) {
                request = request.header(header, header_text(text));
            }
        }
        request.body(body)
    }
}

/// MCP has a header carry in Base64 what it cannot hold as it is.
fn header_text(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?");
    if is_plain { text.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}
