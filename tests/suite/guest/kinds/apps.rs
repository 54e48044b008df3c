//! MCP Apps: the pages of tools.

use crate::harness::{Site, assert_has, guests, program, repository, run};
use serde_json::{Value, json};

#[tokio::test]
async fn the_chart_renders_and_calls_its_tool_in_chromium() {
    let site = Site::with(&[]);
    site.tool("renamed", guests::built("chart"));
    let mut node = program("node");
    node.arg(repository().join("tests/clients/browser.ts")).args(site.command_line());
    let seen: Value = serde_json::from_str(&run(&mut node).await.succeeded()).unwrap();
    assert_eq!(seen, json!({ "first": [160, 80, 0, 40], "second": [160, 27], "called": ["renamed_histogram"] }));
}

#[tokio::test]
async fn a_page_gets_only_the_origins_and_devices_that_are_granted() {
    let grants = "components.agent = { http = ['https://api.example.com'], page-permissions = ['clipboard'] }";
    let granted = json!(["https://api.example.com", "wss://api.example.com"]);
    for (config, origins, permissions) in
        [("", json!([]), json!({})), (grants, granted, json!({ "clipboardWrite": {} }))]
    {
        let site = Site::with(&["agent"]).config(config);
        let server = site.stdio().await;
        let discovered = server.request("server/discover", json!({})).await;
        assert!(discovered.result()["capabilities"]["extensions"]["io.modelcontextprotocol/ui"].is_object());
        let tool = server.tools().await.into_iter().find(|tool| tool["name"] == "agent_show").unwrap();
        assert_eq!(tool["_meta"]["ui"]["resourceUri"], "ui://agent/show");

        let ui = json!({ "csp": { "connectDomains": origins, "resourceDomains": [] }, "permissions": permissions });
        assert_eq!(server.request("resources/list", json!({})).await.result()["resources"][0]["_meta"]["ui"], ui);
        let read = server.request("resources/read", json!({ "uri": "ui://agent/show" })).await;
        let page = &read.result()["contents"][0];
        assert_eq!(page["_meta"]["ui"], ui);
        assert_eq!(page["text"], r#"<!DOCTYPE html><meta name="toolcell-prefix" content="agent_"><p>Hello."#);
        assert_has(server.process.log(), r#"page-permissions = ["camera"]"#);
    }
}

#[tokio::test]
async fn a_page_of_another_component_cannot_be_borrowed_and_a_result_asks_for_no_more() {
    let site = Site::with(&["agent"]);
    let borrowing = json!({ "_meta": { "ui": { "resourceUri": "ui://agent/show" } } });
    let tools = json!([{}, { "name": "borrow", "extra": borrowing }]);
    site.tool("puppet", guests::puppet(json!({ "tools": tools, "resources": ["ui://agent/show"] })));
    let server = site.stdio().await;
    server.call("puppet_borrow", json!({})).await.error(-32602);
    server.process.logged("it names another component's page").await;

    let meta = json!({ "ui": { "csp": { "connectDomains": ["https://other.example"] } } });
    let block = json!({ "type": "resource", "resource": { "uri": "ui://puppet/a", "text": "", "_meta": meta } });
    let reply = server.call("puppet_act", json!({ "result": { "content": [block] } })).await;
    assert_eq!(reply.result()["content"][0]["resource"]["_meta"]["ui"]["csp"]["connectDomains"], json!([]));
}
