//! Where such a guest answers, and in which revision of MCP.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HOST};
use http::{HeaderValue, Request};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use toolcell_core::MirroredArgument;

/// The revision that has no handshake, and the last that has one.
pub(super) const STATELESS: &str = "2026-07-28";
pub(super) const WITH_HANDSHAKE: &str = "2025-11-25";
/// Each cell gets one request at a time, so all can have the same id.
pub(super) const ID: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Endpoint {
    pub(super) path: String,
    pub(super) revision: String,
    /// Whether each instance must be initialized first. Many cannot take a second request, so none gets one needlessly.
    pub(super) needs_handshake: bool,
    /// For each tool that has any, the arguments that it wants repeated in headers.
    pub(super) mirrored: BTreeMap<String, Vec<MirroredArgument>>,
}

/// A request or a notification for the guest.
#[derive(Default)]
pub(super) struct Message<'a> {
    pub(super) method: &'a str,
    pub(super) params: Map<String, Value>,
    /// A tool's arguments, which pass through as they were checked.
    pub(super) arguments: Option<&'a RawValue>,
    /// The headers that mirror some of them.
    pub(super) mirrored: Vec<(&'a str, String)>,
}

impl<'a> Message<'a> {
    pub(super) fn new(method: &'a str, params: Value) -> Self {
        Self { method, params: serde_json::from_value(params).unwrap_or_default(), ..Self::default() }
    }

    pub(super) fn initialize(revision: &str) -> Self {
        Self::new("initialize", json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": client_info() }))
    }

    pub(super) fn is_notification(&self) -> bool {
        self.method.starts_with("notifications/")
    }
}

impl Endpoint {
    pub(super) fn request(&self, message: &Message, session: Option<&HeaderValue>) -> http::Result<Request<Vec<u8>>> {
        let body = self.body(message);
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
            for (header, text) in standard.chain(message.mirrored.iter().map(|(header, text)| (*header, &**text))) {
                request = request.header(header, header_text(text));
            }
        }
        request.body(body)
    }

    fn body(&self, message: &Message) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<'a> {
            jsonrpc: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<u32>,
            method: &'a str,
            params: Params<'a>,
        }
        #[derive(Serialize)]
        struct Params<'a> {
            #[serde(flatten)]
            members: Map<String, Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            arguments: Option<&'a RawValue>,
        }

        let mut members = message.params.clone();
        if self.revision == STATELESS {
            let meta = members.entry("_meta").or_insert(Value::Null);
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
            meta["io.modelcontextprotocol/clientInfo"] = client_info();
            meta["io.modelcontextprotocol/logLevel"] = "debug".into();
        }
        let id = (!message.is_notification()).then_some(ID);
        let params = Params { members, arguments: message.arguments };
        serde_json::to_vec(&Body { jsonrpc: "2.0", id, method: message.method, params }).expect("a message is JSON")
    }
}

fn client_info() -> Value {
    json!({ "name": "toolcell", "version": env!("CARGO_PKG_VERSION") })
}

/// MCP has a header carry in Base64 what it cannot hold as it is.
fn header_text(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?");
    if is_plain { text.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}
