//! Streamable HTTP: spellings, browsers, proxies, sessions, and peers that do not speak MCP.

use crate::harness::{Server, Site, assert_has, patiently, until};
use futures_util::StreamExt;
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

pub(crate) async fn outcome(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

pub(crate) async fn open(server: &Server, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(&server.address).await.unwrap();
    stream.write_all(bytes.as_ref()).await.unwrap();
    stream
}

pub(crate) async fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    let _ = patiently("the server to close the connection", stream.read_to_end(&mut answer)).await;
    String::from_utf8_lossy(&answer).into()
}

fn head(length: usize) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    )
}

#[tokio::test]
async fn media_types_and_paths_are_parsed_and_not_compared() {
    let site = Site::with(&[]);
    let server = site.http().await;
    for (path, content_type, accept, status) in [
        ("/mcp", "application/json", "application/json", 200),
        ("/mcp/", "Application/JSON; charset=utf-8", "*/*", 200),
        ("/mcp?x=1", "application/json", "text/event-stream;q=0.5 , application/*", 200),
        ("/mcp", "application/json", "text/event-stream", 200),
        ("/mcp", "text/plain", "*/*", 415),
        ("/mcp", "application/json", "text/html", 406),
    ] {
        let request = server.web().post(server.url(path)).header("content-type", content_type).header("accept", accept);
        assert_eq!(outcome(request.body(PING)).await.0, status, "{path} {content_type} {accept}");
    }
    let no_accept = head(PING.len()).replace("host:", "connection: close\r\nhost:") + PING;
    assert_has(until_closed(open(&server, no_accept).await).await, r#""result":{}"#);
}

#[tokio::test]
async fn one_message_is_json_and_more_are_a_stream() {
    let site = Site::conformance();
    let server = site.http().await;
    for (meta, kind) in [(json!({}), "application/json"), (json!({ "progressToken": 1 }), "text/event-stream")] {
        let message = server.message("tools/call", json!({ "name": "test_tool_with_progress", "_meta": meta }));
        let response = server.post(&message).send().await.unwrap();
        assert_eq!(response.headers()["content-type"], kind);
        assert_eq!(response.headers().contains_key("x-accel-buffering"), kind == "text/event-stream");
    }
}

#[tokio::test]
async fn an_idle_stream_gets_keep_alive_comments() {
    let site = Site::with(&[]);
    let server = site.http().await;
    let listen = server.message("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    let mut stream = server.post(&listen).send().await.unwrap();
    while !patiently("a comment", stream.chunk()).await.unwrap().unwrap().starts_with(b":") {}
}

#[tokio::test]
async fn mirrored_headers_must_match_the_body() {
    let site = Site::conformance();
    let server = site.http().await;
    let message = server.call_message("test_custom_header", json!({ "region": "north" }));
    assert_eq!(outcome(server.post(&message).header("mcp-param-region", "north")).await.0, 200);
    for request in [
        server.post(&message),
        server.post(&message).header("mcp-param-region", "south"),
        server.http(Method::POST).body(message.to_string()),
    ] {
        let (status, body) = outcome(request).await;
        assert_eq!(status, 400);
        assert_has(body, "-32020");
    }
}

#[tokio::test]
async fn a_mirrored_integer_must_match_in_every_digit() {
    let site = Site::with(&[]);
    let input = json!({ "type": "object", "properties": { "id": { "type": "integer", "x-mcp-header": "Id" } } });
    site.tool("accounts", crate::harness::guests::puppet(json!({ "tools": [{ "input": input }] })));
    let server = site.http().await;
    for (id, header, status) in [
        (json!(9007199254740993u64), "9007199254740993", 200),
        (json!(9007199254740993u64), "9007199254740992", 400),
        (json!(9007199254740993u64), "9007199254740992.0", 400),
        (json!(9007199254740993u64), "9.007199254740992e15", 400),
        (json!(42.0), "42", 200),
    ] {
        let request = server.post(&server.call_message("accounts_act", json!({ "id": id })));
        assert_eq!(outcome(request.header("mcp-param-id", header)).await.0, status, "{id} and {header}");
    }
}

#[tokio::test]
async fn each_route_has_its_methods_with_or_without_a_last_slash() {
    let site = Site::with(&[]);
    let server = site.http().await;
    for (method, path, status, allow) in [
        (Method::GET, "/healthz/", 200, None),
        (Method::HEAD, "/readyz", 200, None),
        (Method::POST, "/healthz", 405, Some("GET, HEAD")),
        (Method::OPTIONS, "/healthz", 405, Some("GET, HEAD")),
        (Method::PUT, "/metrics", 405, Some("GET, HEAD")),
        (Method::HEAD, "/mcp", 405, Some("POST")),
        (Method::PUT, "/mcp/", 405, Some("POST")),
        (Method::GET, "/.well-known/oauth-protected-resource/mcp", 404, None),
        (Method::GET, "/absent", 404, None),
        (Method::GET, "//metrics", 404, None),
    ] {
        let response = server.web().request(method.clone(), server.url(path)).send().await.unwrap();
        let allowed = response.headers().get("allow").map(|value| value.to_str().unwrap());
        assert_eq!((response.status().as_u16(), allowed), (status, allow), "{method} {path}");
    }
    for (path, status) in [("/healthz", 200), ("/metrics", 403), ("/absent", 403)] {
        assert_eq!(outcome(server.web().get(server.url(path)).header("host", "other.example")).await.0, status);
    }
}

#[tokio::test]
async fn foreign_hosts_and_origins_are_refused_with_the_setting_that_allows_them() {
    let site = Site::with(&[])
        .config(r#"http = { allowed-hosts = ["mcp.example"], allowed-origins = ["https://app.example"] }"#);
    let server = Server::start(
        {
            let mut serve = site.serve_command();
            serve.arg("--allow-anonymous");
            serve
        },
        crate::harness::Front::Http,
    )
    .await;
    let list = server.message("tools/list", json!({}));
    for (name, value, refusal) in [
        ("host", "MCP.example:443", None),
        ("host", "localhost:1", None),
        ("origin", "https://app.example", None),
        ("host", "localhost.evil.test", Some("allowed-hosts")),
        ("origin", "https://app.example.evil.test", Some("allowed-origins")),
        ("origin", "null", Some("allowed-origins")),
    ] {
        let (status, body) = outcome(server.post(&list).header(name, value)).await;
        assert_eq!(status, if refusal.is_some() { 403 } else { 200 }, "{value}");
        assert_has(body, refusal.unwrap_or("tools"));
    }
}

#[tokio::test]
async fn a_preflight_is_answered_before_authentication() {
    let site = Site::with(&[]).env("TOKEN", "0123456789abcdef0123").config(
        r#"http.allowed-origins = ["https://app.example"]
           auth.tokens = [{ name = "one", from-env = "TOKEN" }]"#,
    );
    let server = site.http().await;
    let preflight = server.web().request(Method::OPTIONS, server.url("/mcp")).header("origin", "https://app.example");
    let preflight = preflight.header("access-control-request-method", "POST");
    let response =
        preflight.header("access-control-request-headers", "authorization, mcp-param-region").send().await.unwrap();
    assert!(response.status().is_success());
    assert_eq!(response.headers()["access-control-allow-origin"], "https://app.example");
    assert_has(response.headers()["access-control-allow-headers"].to_str().unwrap(), "mcp-param-region");

    let refused = server.http(Method::POST).header("origin", "https://app.example").body(PING).send().await.unwrap();
    let exposed = refused.headers()["access-control-expose-headers"].to_str().unwrap().to_lowercase();
    assert!(refused.status() == 401 && exposed.contains("mcp-session-id") && exposed.contains("www-authenticate"));
}

#[tokio::test]
async fn a_browser_and_junk_get_a_prompt_refusal() {
    let site = Site::with(&["echo"]);
    let server = site.http().await;
    for path in ["/", "/mcp", "/sse"] {
        let (status, body) = outcome(server.web().get(server.url(path)).header("accept", "text/html")).await;
        assert!(matches!(status, 404 | 405), "{path}: {status}");
        assert_has(body, "MCP");
    }
    for junk in [&b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"[..], b"<html>\r\n\r\n", PING.as_bytes()] {
        assert_has(until_closed(open(&server, junk).await).await, "400");
    }
    server.assert_serves().await;
}

#[tokio::test]
async fn a_stalled_request_times_out() {
    let site = Site::with(&[]).config(r#"http = { header-timeout = "1s", body-timeout = "200ms" }"#);
    let server = site.http().await;
    let (silent, half_head, half_body) =
        (open(&server, "").await, open(&server, "POST /m").await, open(&server, head(99) + "{").await);
    assert_has(until_closed(half_body).await, "`body-timeout`");
    for stream in [silent, half_head] {
        assert!(!until_closed(stream).await.contains("200"));
    }
}

#[tokio::test]
async fn a_body_that_never_says_its_length_is_not_buffered_past_the_limit() {
    let site = Site::with(&["echo"]).config(r#"limits.max-message = "1MiB""#);
    let server = site.http().await;
    let before = server.process.usage().peak_mib;
    let pieces =
        futures_util::stream::repeat(bytes::Bytes::from(vec![b'x'; 1 << 20])).take(64).map(std::io::Result::Ok);
    let (status, body) = outcome(server.http(Method::POST).body(reqwest::Body::wrap_stream(pieces))).await;
    assert_eq!(status, 413);
    assert_has(body, "`max-message`");
    assert!(server.process.usage().peak_mib < before + 20);
    server.assert_serves().await;
}

#[tokio::test]
async fn sigterm_finishes_calls_in_flight_and_waits_for_no_idle_peer() {
    let site = Site::with(&["puppet"]).config(
        r#"limits.shutdown-timeout = "10m"
           http = { header-timeout = "10m", body-timeout = "10m" }
           components.puppet.fs = [{ host = "signals", guest = "/signals" }]"#,
    );
    site.write("signals/other", "");
    let mut server = site.http().await;
    assert_eq!((server.get("/healthz").await.0, server.get("/readyz").await.0), (200, 200));
    let _stalled = (open(&server, "").await, open(&server, "POST /m").await, open(&server, head(99) + "{").await);
    server.begin("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })).await;
    server.hear("notifications/subscriptions/acknowledged").await;
    let id = server.running("puppet_act", json!({ "notices": 1, "await_file": "/signals/go" })).await;

    server.process.terminate();
    server.process.logged("stopping").await;
    let is_ready = async || {
        server.connect().web().get(server.url("/readyz")).send().await.is_ok_and(|answer| answer.status() == 200)
    };
    until("readiness to go off", async || !is_ready().await).await;
    site.write("signals/go", "");
    assert_eq!(server.reply_to(&id).await.text(), "act");
    assert!(server.process.exit().await.success());
}

#[tokio::test]
async fn a_session_ends_when_deleted_or_unused() {
    let site = Site::with(&[]).config(r#"http.replica = "left""#);
    let server = site.http().await;
    server.speak("2025-11-25").await;
    assert!(server.session().starts_with("left."));
    let misnamed = server.web().delete(server.url("/mcp")).header("mcp-session-id", server.session());
    assert_eq!(outcome(misnamed.header("mcp-protocol-version", "bad")).await.0, 400);
    assert!(server.http(Method::DELETE).send().await.unwrap().status().is_success());
    assert_eq!(outcome(server.http(Method::POST).body(PING)).await.0, 404);

    let site = site.config(r#"http.session-timeout = "1ms""#);
    let server = site.http().await;
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
    let opening = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
    let opened = server.web().post(server.url("/mcp")).json(&opening).send().await.unwrap();
    let ping = || server.web().post(server.url("/mcp")).header("mcp-session-id", &opened.headers()["mcp-session-id"]);
    until("the session to end", async || {
        outcome(ping().header("content-type", "application/json").body(PING)).await.0 == 404
    })
    .await;
}

#[tokio::test]
async fn sessions_that_are_never_closed_stay_bounded() {
    let site = Site::with(&[]).config("http.max-sessions = 100");
    let server = site.http().await;
    server.speak("2025-11-25").await;
    let about = json!({ "name": "x".repeat(8000), "version": "0" });
    let params =
        json!({ "protocolVersion": "2025-11-25", "capabilities": { "experimental": about }, "clientInfo": about });
    let opening = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params }).to_string();
    let (before, opening) = (server.process.usage().mib, bytes::Bytes::from(opening));
    for _ in 0..10_000 {
        let request = server.web().post(server.url("/mcp")).header("content-type", "application/json");
        assert_eq!(outcome(request.body(opening.clone())).await.0, 200);
    }
    assert!(server.process.usage().mib < before + 16);
    assert_eq!(outcome(server.http(Method::POST).body(PING)).await.0, 404);
}

#[tokio::test]
async fn an_older_clients_disconnect_does_not_cancel_its_call() {
    let site = Site::with(&["puppet"]).config(
        r#"audit.path = "audit.jsonl"
           components.puppet.fs = [{ host = "signals", guest = "/signals" }]"#,
    );
    site.write("signals/other", "");
    let server = site.http().await;
    server.speak("2025-11-25").await;
    let arguments = json!({ "notices": 1, "await_file": "/signals/go" });
    let call = server.message(
        "tools/call",
        json!({ "name": "puppet_act", "arguments": arguments, "_meta": { "progressToken": 1 } }),
    );
    let before = server.process.usage().descriptors;
    drop(server.post(&call).send().await.unwrap());
    until("the connection to close", async || server.process.usage().descriptors <= before).await;
    site.write("signals/go", "");
    until("the call to end", async || site.read("audit.jsonl").contains("outcome")).await;
    assert_has(site.read("audit.jsonl"), r#""outcome":"ok""#);
}

#[tokio::test]
async fn connections_and_streams_are_bounded() {
    let site =
        Site::with(&["echo"]).config(r#"http = { max-streams = 4, max-connections = 8, header-timeout = "10m" }"#);
    let server = site.http().await;
    let listen = server.message("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    let mut streams = Vec::new();
    for _ in 0..5 {
        streams.push(server.post(&listen).send().await.unwrap());
    }
    let refused = streams.pop().unwrap();
    assert!(refused.headers().contains_key("retry-after"));
    assert_has(refused.text().await.unwrap(), "`max-streams`");

    let mut idle = Vec::new();
    for _ in 0..8 {
        idle.push(open(&server, "").await);
    }
    let health = async || outcome(server.connect().web().get(server.url("/healthz"))).await;
    assert_has(health().await.1, "`max-connections`");
    drop((idle, streams));
    until("room for a connection", async || health().await.0 == 200).await;
}

#[tokio::test]
async fn a_client_that_stops_reading_costs_only_itself() {
    let site = Site::with(&["echo"]).config(r#"http = { send-timeout = "1s", header-timeout = "10m" }"#);
    let server = site.http().await;
    server.assert_serves().await;
    let before = server.process.usage().descriptors;
    let call = server.call_message("echo_echo", json!({ "text": "x".repeat(24 << 20) })).to_string();
    let mirrored = "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: echo_echo\r\nhost:";
    let unread = open(&server, head(call.len()).replace("host:", mirrored) + &call).await;
    unread.readable().await.unwrap();
    server.assert_serves().await;
    until("the server to give up", async || server.process.usage().descriptors <= before).await;
    assert!(until_closed(unread).await.len() < 24 << 20);
}

#[tokio::test]
async fn large_bodies_share_one_budget() {
    let site = Site::with(&["echo"]).config(
        r#"limits = { max-message = "4MiB", max-output = "4MiB" }
           http = { max-buffered = "16MiB", body-timeout = "10m" }"#,
    );
    let server = site.http().await;
    let (before, mut stalled) = (server.process.usage().peak_mib, Vec::new());
    for _ in 0..40 {
        let mut stream = open(&server, head(4 << 20)).await;
        stalled.push(tokio::spawn(async move {
            let _ = stream.write_all(&vec![b' '; (4 << 20) - 1]).await;
            until_closed(stream).await
        }));
    }
    server.assert_serves().await;
    until("the server to stop reading", async || !server.process.is_busy()).await;
    let grown = server.process.usage().peak_mib - before;
    assert!(grown < 80, "160 MiB of bodies took {grown} MiB");
    stalled.iter().for_each(tokio::task::JoinHandle::abort);
    assert_eq!(server.call("echo_echo", json!({ "text": "x".repeat(3 << 20) })).await.text().len(), 3 << 20);
}
