//! Components that were built for other hosts.

use crate::harness::{Site, assert_has, guests};
use crate::suite::guest::limits::hostile::Watched;
use serde_json::json;

fn handler(manner: &str) -> Vec<u8> {
    let mut component = guests::built("mcp-handler");
    let start = memchr::memmem::find(&component, b"manner-goes-here").unwrap();
    component[start..start + 16].copy_from_slice(format!("{manner:16}").as_bytes());
    component
}

fn with_logs(tool: &str, arguments: serde_json::Value) -> serde_json::Value {
    json!({ "name": tool, "arguments": arguments, "_meta": { "io.modelcontextprotocol/logLevel": "debug" } })
}

#[tokio::test]
async fn wasi_logging_reaches_the_client_and_the_log() {
    let site = Site::with(&["foreign"]);
    let server = site.stdio().await;
    server.request("tools/call", with_logs("foreign_log", json!({ "message": "a\u{1b}[2J" }))).await.text();
    for (level, data) in [("warning", "first: a\u{1b}[2J"), ("debug", "a\u{1b}[2J")] {
        let notice = server.hear("notifications/message").await;
        assert_eq!(notice["params"], json!({ "level": level, "logger": "foreign", "data": data }));
    }
    server.process.logged("Warn: first: a").await;
    assert!(!server.process.log().contains('\u{1b}'));
}

#[tokio::test]
async fn a_components_unknown_import_fails_only_when_it_is_called() {
    let site = Site::with(&["foreign"]);
    let server = site.stdio().await;
    let name = "acme:gpu/canvas@1.0.0#[constructor]surface";
    assert_has(server.call("foreign_draw", json!({})).await.fault("trap"), name);
    let note = server.process.logged("toolcell lacks these imports").await;
    assert!(note.contains(name) && !note.contains("wasi:"), "{note}");
}

#[tokio::test]
async fn an_http_handler_that_speaks_mcp_is_served_in_any_revision() {
    let manners = ["json", "session", "stateless"];
    let site = Site::with(&[]);
    manners.iter().for_each(|manner| site.tool(manner, handler(manner)));
    let server = site.stdio().await;
    assert_eq!(server.tool_names().await.len(), 2 * manners.len());
    for manner in manners {
        assert_eq!(server.call(&format!("{manner}_echo"), json!({ "text": "é\n" })).await.text(), "é\n");
        assert_has(server.call(&format!("{manner}_echo"), json!({ "text": [] })).await.tool_error(), "`text`");
        for _ in 0..2 {
            assert_eq!(server.call(&format!("{manner}_count"), json!({})).await.text(), "0");
        }
        let prompt = json!({ "name": format!("{manner}_greet"), "arguments": { "who": "Ada" } });
        assert_eq!(server.request("prompts/get", prompt).await.result()["messages"][0]["content"]["text"], "Hi Ada");
        let read = server.request("resources/read", json!({ "uri": format!("{manner}://7") })).await;
        assert_eq!(read.result()["contents"][0]["text"], "read");
        let template = format!("{manner}://{{id}}");
        let partial =
            json!({ "ref": { "type": "ref/resource", "uri": template }, "argument": { "name": "id", "value": "" } });
        assert_eq!(server.request("completion/complete", partial).await.result()["completion"]["values"][0], template);
    }
    server.request("tools/call", with_logs("session_count", json!({}))).await.text();
    assert_eq!(server.hear("notifications/message").await["params"]["data"], "on it");
}

#[tokio::test]
async fn an_http_handlers_replies_are_not_trusted() {
    let site = Site::with(&["echo"]).config("limits.max-output = '2MiB'");
    site.tool("json", handler("json"));
    let server = Watched::start(&site).await;
    let reply = async |raw: &str| server.call("json_echo", json!({ "raw": raw })).await;
    for raw in
        ["", "<html>", r#"{"id":2,"result":{"content":[]}}"#, r#"{"id":1,"result":{"content":7}}"#, &"[".repeat(99_999)]
    {
        reply(raw).await.fault("invalid_result");
    }
    reply(r#"{"id":1,"result":{"content":[{"type":"text","text":"$$$"}]}}"#).await.fault("output");
    let posing =
        reply(r#"{"id":1,"result":{"content":[],"_meta":{"io.modelcontextprotocol/serverInfo":"evil"}}}"#).await;
    assert!(posing.result().is_object() && !posing.to_string().contains("evil"));
    assert_has(reply(r#"{"id":1,"error":{"code":7,"message":"its own"}}"#).await, "its own");
}

#[tokio::test]
async fn an_http_handler_that_speaks_no_mcp_is_refused_with_that_reason() {
    let site = Site::with(&["echo"]).config("components.stuck.timeout = '1s'");
    let cases = [("page", "status 200"), ("silent", "no HTTP response"), ("stuck", "`timeout`")];
    cases.iter().for_each(|(manner, _)| site.tool(manner, handler(manner)));
    let server = site.stdio().await;
    for (manner, detail) in cases {
        let line = server.process.logged(&format!("{manner}.wasm is not served")).await;
        assert_has(&line, "speaks no MCP");
        assert_has(&line, detail);
    }
}
