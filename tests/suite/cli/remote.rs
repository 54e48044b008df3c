//! `list` and `call` as a client of other servers, good and bad.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Finished, Site, assert_has, repository, services};
use crate::suite::guest::serving::callers::with_two_callers;

async fn call_awkward(habit: &str, timeout: &str) -> Finished {
    let python = repository().join("target/programs/python/bin/python");
    let script = repository().join("tests/clients/awkward_server.py");
    Site::with(&[])
        .run(&["call", "--timeout", timeout, "work", "--", python.to_str().unwrap(), script.to_str().unwrap(), habit])
        .await
}

#[tokio::test]
async fn a_deployment_can_be_checked_by_url_with_a_token() {
    let site = with_two_callers(&["echo"], "");
    let server = site.http().await;
    let (url, token) = (server.url("/mcp"), site.read("two"));
    assert_has(site.run(&["list", &url]).await.failed(), "wants a valid token");
    assert_has(site.run(&["list", &url, "--token", token.trim()]).await.succeeded(), "echo_echo");
    let call = site.run(&["call", &url, "echo_echo", r#"{"text":"far"}"#, "--token", token.trim()]).await;
    assert_eq!(call.succeeded(), "far\n");
}

#[tokio::test]
async fn a_stdio_server_can_be_started_and_listed() {
    let site = Site::with(&["echo"]);
    assert_has(
        crate::harness::run(site.toolcell(&["list", "--"]).args(site.command_line())).await.succeeded(),
        "echo_echo",
    );
    assert_has(site.run(&["list", "--", "/no/such/program"]).await.failed(), "/no/such/program");
}

#[tokio::test]
async fn an_endpoint_that_is_not_mcp_is_silent_or_closes_is_named_as_such() {
    let half = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 99\r\n\r\n{\"jsonrpc\"";
    let cases = [
        (Upstream::start(|_| ok("<html>Welcome!</html>")).await, "no MCP server answered"),
        (Upstream::raw(b"SSH-2.0\r\n", false).await, "no MCP server answered"),
        (Upstream::raw(b"", false).await, "answered within 500ms"),
        (Upstream::raw(half, false).await, "answered within 500ms"),
        (Upstream::raw(half, true).await, "closed the connection"),
    ];
    let site = Site::with(&[]);
    for (endpoint, says) in cases {
        let timeout = if says.ends_with("500ms") { "500ms" } else { "2m" };
        assert_has(site.run(&["list", &endpoint.url("/mcp"), "--timeout", timeout]).await.failed(), says);
    }
    assert_has(
        site.run(&["list", &format!("http://{}/mcp", services::free_address())]).await.failed(),
        "cannot connect",
    );
}

#[tokio::test]
async fn a_program_that_is_not_mcp_is_silent_or_closes_is_named_as_such() {
    assert_has(call_awkward("babbles", "2s").await.failed(), "MCP");
    assert_has(call_awkward("silent", "500ms").await.failed(), "answered within 500ms");
    assert_has(call_awkward("stalls", "2s").await.failed(), "gave no answer within");
    assert_has(call_awkward("closes", "2m").await.failed(), "closed the connection before it answered");
}

#[tokio::test]
async fn a_reply_of_many_megabytes_works() {
    assert_eq!(call_awkward("huge", "2m").await.succeeded().len(), 20_000_001);
}

#[tokio::test]
async fn a_servers_ping_is_answered() {
    assert_has(call_awkward("pings", "2m").await.succeeded(), r#""id":"p","result":{}"#);
}

#[tokio::test]
async fn a_server_that_exits_on_the_probe_is_started_again() {
    assert_eq!(call_awkward("exits", "2m").await.succeeded(), "done\n");
}

#[tokio::test]
async fn a_reply_that_cannot_be_parsed_is_an_error_at_once() {
    assert_has(call_awkward("garbles", "1h").await.failed(), r#"it starts with {"jsonrpc""#);
    for (media_type, start) in [("text/event-stream", "data: "), ("application/json", "")] {
        let web = Upstream::start(move |request| {
            let id = serde_json::from_slice::<serde_json::Value>(request.body()).unwrap_or_default()["id"].take();
            let body = format!("{start}{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{\"half\":\"\\ud83d\"}}}}\n\n");
            hyper::Response::builder().header("content-type", media_type).body(body.into()).unwrap()
        })
        .await;
        assert_has(Site::with(&[]).run(&["list", &web.url("/mcp"), "--timeout", "1h"]).await.failed(), r#"{"jsonrpc""#);
    }
}

#[tokio::test]
async fn the_host_writes_no_reply_that_a_strict_parser_refuses() {
    let site = Site::with(&["puppet"]);
    let server = site.stdio().await;
    let act = |json: &str| {
        let meta = serde_json::json!({ "io.modelcontextprotocol/logLevel": "debug" });
        let arguments = serde_json::json!({ "structured": json, "log": json });
        let params = serde_json::json!({ "name": "puppet_act", "arguments": arguments, "_meta": meta });
        server.request("tools/call", params)
    };
    act(r#"{"a":1e999}"#).await.fault("invalid_result");
    let mended = act(r#"{"a":"\ud83d","\udc00":1}"#).await;
    assert_eq!(mended.result()["structuredContent"], serde_json::json!({ "a": "\u{fffd}", "\u{fffd}": 1 }));
    let call = server.call_message("puppet_act", serde_json::json!({ "notices": 1 })).to_string();
    server.send_bytes(call.replace(r#""_meta":{"#, r#""_meta":{"progressToken":"\ud83d","#)).await;
    server.take("any reply", |message| message["method"].is_null()).await;
}
