//! MCP Apps: the pages of tools.

use crate::harness::{Front, Server};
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

#[tokio::test]
async fn pages_are_kept_from_the_tools_of_components_that_have_none() {
    let site = Site::with(&["echo"]);
    assert_eq!(site.stdio().await.tools().await[0]["_meta"]["ui"], Value::Null);
    site.tool("agent", guests::built("agent"));
    for tool in site.stdio().await.tools().await {
        let expected = if tool["name"] == "echo_echo" { json!(["model"]) } else { Value::Null };
        assert_eq!(tool["_meta"]["ui"]["visibility"], expected, "{tool}");
    }
}

#[tokio::test]
async fn the_model_neither_finds_nor_calls_a_tool_that_is_for_the_app_alone() {
    let site = Site::with(&[]);
    let for_app = json!({ "_meta": { "ui": { "visibility": ["app"] } } });
    let tools = json!([{ "name": "redraw_all" }, { "name": "redraw", "extra": for_app }]);
    site.tool("puppet", guests::puppet(json!({ "tools": tools })));
    let mut command = site.serve_command();
    command.arg("--search");
    let server = Server::start(command, Front::Stdio).await;
    let found = server.call("toolcell_search", json!({ "query": "puppet_redraw" })).await;
    let names: Vec<_> = found.structured()["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["puppet_redraw_all"]);
    server.call("toolcell_call", json!({ "name": "puppet_redraw" })).await.error(-32602);
    assert_eq!(server.call("puppet_redraw", json!({})).await.text(), "redraw");
}

#[tokio::test]
async fn a_page_that_is_not_listed_can_be_read_from_its_own_component_alone() {
    let site = Site::with(&[]);
    let naming = |says, uri| {
        let tools = json!([{ "extra": { "_meta": { "ui": { "resourceUri": uri } } } }]);
        guests::puppet(json!({ "says": says, "tools": tools }))
    };
    site.tool("own", naming("its own", "ui://./page"));
    site.tool("thief", naming("stolen", "ui://own/page"));
    let server = site.stdio().await;
    assert_eq!(server.request("resources/list", json!({})).await.result()["resources"], json!([]));
    let read = server.request("resources/read", json!({ "uri": "ui://own/page" })).await;
    assert_eq!(read.result()["contents"][0]["text"], "its own");
    assert_eq!(server.tool_names().await, ["own_act"]);
}
