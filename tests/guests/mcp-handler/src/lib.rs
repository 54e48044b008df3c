//! An MCP server behind `wasi:http/incoming-handler`. A test picks its manner by overwriting [`MANNER`] in the file.

use serde_json::{Value, json};
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use wasip2::http::types::{Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam};

/// `json`, `session`, `stateless`, `page`, `silent` or `stuck`.
static MANNER: [u8; 16] = *b"manner-goes-here";
static IS_INITIALIZED: AtomicBool = AtomicBool::new(false);
static CALLS: AtomicU32 = AtomicU32::new(0);

struct Handler;

impl wasip2::exports::http::incoming_handler::Guest for Handler {
    fn handle(request: IncomingRequest, out: ResponseOutparam) {
        let manner = str::from_utf8(std::hint::black_box(&MANNER)).unwrap().trim();
        let header = |name| request.headers().get(name).pop().map(|value| String::from_utf8(value).unwrap());
        let mut body = String::new();
        request.consume().unwrap().stream().unwrap().read_to_string(&mut body).unwrap();
        let message: Value = serde_json::from_str(&body).unwrap();
        let method = message["method"].as_str().unwrap();
        let path = if manner == "session" { "/" } else { "/mcp" };
        let has_session = header("mcp-session-id").is_some_and(|id| id == "s1");
        match manner {
            "page" => return respond(out, 200, "text/html", "<p>Hello</p>"),
            "silent" => return std::mem::forget(out),
            "stuck" => std::thread::sleep(Duration::from_secs(3600)),
            _ if request.path_with_query().unwrap() != path => return respond(out, 404, "text/plain", "no"),
            "stateless" if header("mcp-method").is_none_or(|mirrored| mirrored != method) => {
                return respond(out, 400, "text/plain", "no");
            }
            _ if method == "notifications/initialized" => {
                IS_INITIALIZED.store(has_session, Relaxed);
                return respond(out, 202, "text/plain", "");
            }
            "session" if method != "initialize" && !(has_session && IS_INITIALIZED.load(Relaxed)) => {
                return respond(out, 400, "text/plain", "no session");
            }
            _ => {}
        }
        if let Some(raw) = message["params"]["arguments"]["raw"].as_str() {
            return respond(out, 200, "application/json", &raw.replace('$', &"x".repeat(1 << 20)));
        }
        let reply = match answer(manner, method, &message["params"]) {
            Some(result) => json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }),
            None => json!({ "jsonrpc": "2.0", "id": message["id"], "error": { "code": -32601, "message": "unknown" } }),
        };
        if manner != "session" {
            return respond(out, 200, "application/json", &reply.to_string());
        }
        let log = json!({ "jsonrpc": "2.0", "method": "notifications/message", "params": { "level": "info", "data": "on it" } });
        respond(out, 200, "text/event-stream", &format!(": hello\r\n\r\ndata: {log}\r\n\r\ndata: {reply}\r\n\r\n"));
    }
}

fn answer(manner: &str, method: &str, params: &Value) -> Option<Value> {
    let tool = |name| json!({ "name": name, "title": null, "inputSchema": { "type": "object", "properties": { "text": { "type": "string" } } } });
    let text = |text: String| json!({ "type": "text", "text": text });
    Some(match (method, manner) {
        ("server/discover", "stateless") => json!({ "supportedVersions": ["2026-07-28"], "capabilities": {} }),
        ("initialize", "json") => json!({ "protocolVersion": "2025-06-18", "capabilities": {} }),
        ("initialize", "session") => json!({ "protocolVersion": "2024-11-05", "capabilities": {} }),
        ("tools/list", _) if params["cursor"] == "2" => json!({ "tools": [tool("count")] }),
        ("tools/list", _) => json!({ "tools": [tool("echo")], "nextCursor": "2" }),
        ("tools/call", _) if params["name"] == "echo" => {
            json!({ "content": [text(params["arguments"]["text"].as_str()?.into())] })
        }
        ("tools/call", _) => json!({ "content": [text(CALLS.fetch_add(1, Relaxed).to_string())] }),
        ("prompts/list", _) => {
            json!({ "prompts": [{ "name": "greet", "arguments": [{ "name": "who", "required": null }] }] })
        }
        ("prompts/get", _) => {
            json!({ "messages": [{ "role": "user", "content": text(format!("Hi {}", params["arguments"]["who"].as_str()?)) }] })
        }
        ("resources/templates/list", _) => {
            json!({ "resourceTemplates": [{ "name": "page", "uriTemplate": format!("{manner}://{{id}}") }] })
        }
        ("resources/read", _) => json!({ "contents": [{ "uri": params["uri"], "mimeType": null, "text": "read" }] }),
        ("completion/complete", _) => json!({ "completion": { "values": [params["ref"]["uri"]] } }),
        _ => return None,
    })
}

/// An event stream is never finished, as a server that keeps one open would have it.
fn respond(out: ResponseOutparam, status: u16, content_type: &str, text: &str) {
    let headers =
        [("content-type", content_type), ("mcp-session-id", "s1")].map(|(name, value)| (name.into(), value.into()));
    let response = OutgoingResponse::new(Fields::from_list(&headers).unwrap());
    response.set_status_code(status).unwrap();
    let body = response.body().unwrap();
    ResponseOutparam::set(out, Ok(response));
    let mut stream = body.write().unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    Write::flush(&mut stream).unwrap();
    drop(stream);
    match content_type {
        "text/event-stream" => std::mem::forget(body),
        _ => OutgoingBody::finish(body, None).unwrap(),
    }
}

wasip2::http::proxy::export!(Handler);
