//! The Python and TypeScript SDKs, from a source file through `toolcell build` to answered calls.

use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Server, Site, assert_has, repository, run};
use crate::suite::cli::projects::shell;
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::json;

/// Builds the program `everyday`, and checks what is the same in both languages.
async fn serve_everyday(source: &str, clients: &[&str]) -> (Site, Server) {
    let elsewhere = Upstream::start(|_| ok("elsewhere")).await;
    let ungranted = elsewhere.url("/");
    let web = Upstream::start(move |request| match request.uri().path() {
        "/moved" => redirect("/echo"),
        "/away" => redirect(&ungranted),
        _ => ok(format!("{} {}", request.method(), request.body().len())),
    })
    .await;
    let site = Site::with(&[]).config(&format!(
        "keyvalue.path = 'data.sqlite'
         components.everyday = {{ prefix = '', env.GIVEN = 'given', http = ['{}'] }}",
        web.origin
    ));
    let source = repository().join("tests/programs").join(source);
    run(&mut shell(&site, "", &format!("toolcell build '{}'", source.display()))).await.succeeded();
    std::fs::create_dir_all(site.path("data")).unwrap();
    site.run(&["grant", "everyday", "--yes", "--config", "toolcell.toml", "--folder", "/data=data"]).await.succeeded();
    let server = site.stdio().await;
    assert_has(&server.request("server/discover", json!({})).await.result()["instructions"], "> Ask first.");

    let order = json!({ "size": "l", "due": "2026-02-28", "to": { "city": "Oslo" }, "label": "AP8=" });
    assert_eq!(server.call("postpone", json!({ "order": order })).await.structured()["due"], "2026-03-01");
    assert_has(server.call("postpone", json!({ "order": order, "days": 0 })).await.tool_error(), "`days`");
    let waiting = json!({ "name": "wait", "_meta": { "io.modelcontextprotocol/logLevel": "info" } });
    assert_eq!(server.request("tools/call", waiting).await.structured()["result"], json!([1, 200]));
    assert_eq!(server.hear("notifications/message").await["params"]["data"], "woke");

    for client in clients {
        let post = async |path| {
            server.call("post", json!({ "client": client, "url": web.url(path), "body": "x".repeat(200_000) })).await
        };
        assert_eq!([post("/echo").await.text(), post("/moved").await.text()], ["POST 200000", "GET 0"], "{client}");
        let denied = post("/away").await;
        denied.tool_error();
        assert_has(denied, "denied");
    }
    assert_eq!(elsewhere.connections(), 0);

    assert_eq!(server.call("fail", json!({ "how": "x" })).await.result()["content"][0]["data"], "AQ==");
    assert_has(server.call("fail", json!({ "how": "" })).await.tool_error(), "Error: division by zero");
    server.process.logged("division by zero").await;

    let read = async || server.request("resources/read", json!({ "uri": "everyday://home" })).await;
    assert_has(read().await.error(-32602), "no resource");
    let asked = server.call("remember", json!({})).await;
    assert_eq!(answer(&server, "remember", json!({}), &asked, accept(json!({ "city": "Oslo" }))).await.text(), "Oslo");
    assert_has(&read().await.result()["contents"][0]["text"], "Oslo");
    assert_eq!(server.request("resources/list", json!({})).await.result()["resources"][0]["uri"], "everyday://home");

    let prompt =
        server.request("prompts/get", json!({ "name": "greet", "arguments": { "tone": "dry", "times": "2" } })).await;
    assert_eq!(prompt.result()["messages"][1]["content"]["text"], "dry");
    server.request("prompts/get", json!({ "name": "greet", "arguments": { "tone": "loud" } })).await.error(-32602);
    let typed =
        json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": "tone", "value": "w" } });
    assert_eq!(
        server.request("completion/complete", typed).await.result()["completion"]["values"],
        json!(["warm", "wry"])
    );
    (site, server)
}

#[tokio::test]
async fn everyday_python_works_in_a_call() {
    let (_site, server) = serve_everyday("python/everyday.py", &["httpx", "async", "requests", "urllib"]).await;
    assert_eq!(
        server.call("library", json!({})).await.structured()["result"],
        json!(["17:30", "e982a0", "b", "1/2", "given", "6.0.3"])
    );
    assert_eq!(server.call("fail", json!({ "how": "purpose" })).await.tool_error(), "on purpose");
    let tools = server.tools().await;
    let postpone = tools.iter().find(|tool| tool["name"] == "postpone").unwrap();
    let days = json!({ "description": "By how many days.", "type": "integer", "minimum": 1, "default": 1 });
    assert_eq!(
        (&postpone["description"], &postpone["inputSchema"]["properties"]["days"]),
        (&json!("Postpones an order."), &days)
    );
}

#[tokio::test]
async fn everyday_typescript_works_in_a_call() {
    let (site, server) = serve_everyday("typescript/everyday.ts", &["fetch"]).await;
    assert_eq!(
        server.call("library", json!({})).await.structured()["result"],
        json!(["e%u0301", "given", "Grüße-", "w6k="])
    );
    let files = json!({ "listed": ["a", "a/b", "moved"], "end": "é!", "size": 200_001, "isLeft": false });
    assert_eq!(server.call("files", json!({ "name": "c.txt" })).await.structured(), &files);
    assert_eq!(site.read("data/moved").len(), 200_001);
    assert_has(server.call("files", json!({ "name": "../../../toolcell.toml" })).await.tool_error(), "ENOENT");
    server.process.logged("everyday.ts:").await;
    assert_has(server.call("fail", json!({ "how": "refined" })).await.tool_error(), "`how`: not that");
}
