//! The requests and notifications that toolcell sends to a server.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use toolcell_core::{CellSettings, Input, Pairs};

/// The revision that has no handshake, and the last that has one.
pub(super) const STATELESS: &str = "2026-07-28";
pub(super) const WITH_HANDSHAKE: &str = "2025-11-25";
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone)]
pub(crate) struct Message {
    pub(super) method: &'static str,
    pub(super) params: Map<String, Value>,
    /// A tool's arguments, which pass through as they were checked.
    arguments: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Params<'a> {
    #[serde(flatten)]
    members: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Value::is_null")]
    _meta: Value,
}

impl Message {
    pub(super) fn new(method: &'static str, params: Value) -> Self {
        Self { method, params: if let Value::Object(params) = params { params } else { Map::new() }, arguments: None }
    }

    pub(super) fn initialize(revision: &str, capabilities: &Value) -> Self {
        let params = json!({ "protocolVersion": revision, "capabilities": capabilities, "clientInfo": client_info() });
        Self::new("initialize", params)
    }

    /// The request for a call. `name` is the author's. It gives `None` for an input that MCP has no one request for.
    pub(super) fn for_call(name: &str, input: &Input) -> Option<Self> {
        let object = |pairs: &Pairs| pairs.iter().cloned().collect::<Value>();
        Some(match input {
            Input::Tool(json) => Self {
                arguments: serde_json::from_str(json.get()).ok(),
                ..Self::new("tools/call", json!({ "name": name }))
            },
            Input::Prompt(pairs) => Self::new("prompts/get", json!({ "name": name, "arguments": object(pairs) })),
            Input::Resource { uri, .. } => Self::new("resources/read", json!({ "uri": uri })),
            Input::Completion { uri, argument, typed, others } => {
                let reference = match uri {
                    None => json!({ "type": "ref/prompt", "name": name }),
                    Some(uri) => json!({ "type": "ref/resource", "uri": uri }),
                };
                let argument = json!({ "name": argument, "value": typed });
                let context = json!({ "arguments": object(others) });
                Self::new("completion/complete", json!({ "ref": reference, "argument": argument, "context": context }))
            }
            Input::ResourceList | Input::Server(_) => return None,
        })
    }

    /// Whether its result may be a question to the client, and may be preceded by progress.
    pub(super) fn is_call(&self) -> bool {
        matches!(self.method, "tools/call" | "prompts/get" | "resources/read")
    }

    /// A notification has no `id`. A call's token for progress is its `id`.
    pub(super) fn to_json(&self, id: u64, revision: &str, capabilities: &Value) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<'a> {
            jsonrpc: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<u64>,
            method: &'a str,
            params: Params<'a>,
        }

        let mut meta = Value::Null;
        if self.is_call() {
            meta["progressToken"] = id.into();
        }
        if revision == STATELESS {
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
            meta["io.modelcontextprotocol/clientInfo"] = client_info();
            meta["io.modelcontextprotocol/logLevel"] = "debug".into();
        }
        let id = Some(id).filter(|_| !self.method.starts_with("notifications/"));
        let params = self.params_with(meta);
        serde_json::to_vec(&Body { jsonrpc: "2.0", id, method: self.method, params }).expect("a message is JSON")
    }

    pub(super) fn params_to_json(&self) -> String {
        serde_json::to_string(&self.params_with(Value::Null)).expect("a message is JSON")
    }

    fn params_with(&self, meta: Value) -> Params<'_> {
        Params { members: &self.params, arguments: self.arguments.as_deref(), _meta: meta }
    }
}

/// The answer to `roots/list`. A server's roots are its granted folders.
pub(super) fn roots(settings: &CellSettings) -> Value {
    let root = |path: &String| json!({ "uri": format!("file://{}", utf8_percent_encode(path, IN_PATH)) });
    json!({ "roots": settings.folders.iter().map(root).collect::<Value>() })
}

fn client_info() -> Value {
    json!({ "name": "toolcell", "version": env!("CARGO_PKG_VERSION") })
}
