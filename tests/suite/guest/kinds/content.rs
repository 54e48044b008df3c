//! What a guest offers arrives whole, in the form that each revision knows.

use crate::harness::{FRONTS, Front, STATELESS, Site, assert_has, assert_lacks, guests};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const REVISIONS: [&str; 5] = [STATELESS, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

fn decoded(data: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(data.as_str().unwrap()).unwrap()
}

fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[tokio::test]
async fn content_is_lowered_to_what_the_revision_has() {
    let site = Site::conformance();
    site.tool("words", guests::built("words"));
    for (front, revision) in FRONTS.into_iter().flat_map(|front| REVISIONS.map(|revision| (front, revision))) {
        let server = site.serve(front).await;
        if (front, revision) == (Front::Http, "2024-11-05") {
            assert_ne!(server.initialize(revision).await["protocolVersion"], revision);
            continue;
        }
        server.speak(revision).await;
        let mixed = server.call("test_multiple_content_types", json!({})).await;
        let content = &mixed.result()["content"];
        let link = if revision >= "2025-06-18" { "resource_link" } else { "text" };
        assert_eq!(column(content, "type"), ["text", "image", "resource", link]);
        assert!(decoded(&content[1]["data"]).starts_with(b"\x89PNG"));
        assert_eq!(content[2]["resource"]["text"], "An embedded resource.");
        assert_has(&content[3], "test://static-text");
        assert_eq!(mixed.result().get("resultType").is_some(), revision == STATELESS);

        let audio = server.call("test_audio_content", json!({})).await;
        assert_eq!(audio.result()["content"][0]["type"] == "audio", revision != "2024-11-05");

        let counted = server.call("words_count", json!({ "text": "a b a" })).await;
        assert_has(counted.text(), r#""words":3"#);
        assert_eq!(counted.result().get("structuredContent").is_some(), revision >= "2025-06-18");

        let missing = server.request("resources/read", json!({ "uri": "test://absent" })).await;
        missing.error(if revision == STATELESS { -32602 } else { -32002 });
    }
}

#[tokio::test]
async fn an_unknown_revision_gets_the_known_ones() {
    for front in FRONTS {
        let site = Site::with(&[]);
        let server = site.serve(front).await;
        let message = server
            .message("tools/list", json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } }));
        if front == Front::Stdio {
            server.send(&message).await;
            let reply = server.next_error().await;
            reply.error(-32022);
            assert_has(&reply.0["error"]["data"]["supported"], STATELESS);
        }
        assert_eq!(server.initialize("2099-01-01").await["protocolVersion"], "2025-11-25");
    }
}

#[tokio::test]
async fn resources_prompts_and_completion_carry_the_guests_words() {
    let site = Site::conformance();
    for front in FRONTS {
        let server = site.serve(front).await;
        let ask = async |method, params| server.request(method, params).await.result().clone();
        assert!(
            column(&ask("resources/list", json!({})).await["resources"], "uri").contains(&json!("test://static-text"))
        );
        let templates = ask("resources/templates/list", json!({})).await;
        assert_eq!(column(&templates["resourceTemplates"], "uriTemplate"), ["test://template/{id}/data"]);
        let image = ask("resources/read", json!({ "uri": "test://static-binary" })).await;
        assert!(decoded(&image["contents"][0]["blob"]).starts_with(b"\x89PNG"));
        let filled = ask("resources/read", json!({ "uri": "test://template/a%20b/data" })).await;
        assert_eq!(filled["contents"][0]["text"], r#"{"id":"a b"}"#);

        let name = "test_prompt_with_arguments";
        let prompt = ask("prompts/get", json!({ "name": name, "arguments": { "arg1": "x", "arg2": "y" } })).await;
        assert_eq!(prompt["messages"][0]["content"]["text"], "Prompt with arguments: arg1='x', arg2='y'");
        assert_has(
            server.request("prompts/get", json!({ "name": name, "arguments": { "arg1": "x" } })).await.error(-32602),
            "arg2",
        );

        for (target, argument) in [
            (json!({ "type": "ref/prompt", "name": name }), "arg1"),
            (json!({ "type": "ref/resource", "uri": "test://template/{id}/data" }), "id"),
        ] {
            let params = json!({ "ref": target, "argument": { "name": argument, "value": "par" } });
            assert_eq!(
                ask("completion/complete", params).await["completion"]["values"],
                json!(["paris", "park", "party"])
            );
        }
    }
}

#[tokio::test]
async fn lists_come_in_pages_that_add_up() {
    let site = Site::conformance();
    let whole = site.stdio().await.tools().await;
    let titled = whole.iter().find(|tool| tool["name"] == "test_simple_text").unwrap();
    assert_eq!((&titled["title"], &titled["annotations"]["readOnlyHint"]), (&json!("Simple text"), &json!(true)));

    let server = site.env("TOOLCELL_PAGE_SIZE", 4);
    let server = server.stdio().await;
    let (mut paged, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = server.request("tools/list", json!({ "cursor": cursor })).await.result().clone();
        assert!(page["tools"].as_array().unwrap().len() <= 4);
        paged.extend(page["tools"].as_array().unwrap().clone());
        let Some(next) = page.get("nextCursor") else { break };
        cursor = next.clone();
    }
    assert_eq!(paged, whole);
    assert_has(server.request("tools/list", json!({ "cursor": "\u{0}?" })).await.error(-32602), "cursor");
}

#[tokio::test]
async fn progress_and_logs_come_before_the_result_and_only_when_asked_for() {
    let site = Site::conformance();
    for front in FRONTS {
        let server = site.serve(front).await;
        let heard = async |tool: &str, meta: Value, key: &str| {
            server.request("tools/call", json!({ "name": tool, "_meta": meta })).await.text();
            server.unread().iter().map(|notice| notice["params"][key].clone()).collect::<Vec<_>>()
        };
        assert_eq!(
            heard("test_tool_with_progress", json!({ "progressToken": 7 }), "progress").await,
            [0.0, 50.0, 100.0]
        );
        assert!(heard("test_tool_with_progress", json!({}), "progress").await.is_empty());
        assert!(heard("test_logging_tool", json!({}), "data").await.is_empty());
        assert_eq!(
            heard("test_logging_tool", json!({ "io.modelcontextprotocol/logLevel": "info" }), "data").await,
            ["a warning"]
        );

        server.speak("2025-11-25").await;
        server.request("logging/setLevel", json!({ "level": "debug" })).await.result();
        assert_eq!(heard("test_logging_tool", json!({}), "data").await, ["a detail", "a warning"]);
    }
}

#[tokio::test]
async fn subscribers_hear_of_the_changes_that_they_asked_for() {
    let (site, watched) = (Site::conformance(), "test://watched-resource");
    for (front, revision) in FRONTS.into_iter().flat_map(|front| [(front, STATELESS), (front, "2025-11-25")]) {
        let server = site.serve(front).await;
        server.speak(revision).await;
        if revision == STATELESS {
            let wanted = json!({ "toolsListChanged": true, "resourceSubscriptions": [watched] });
            server.begin("subscriptions/listen", json!({ "notifications": wanted })).await;
            server.hear("notifications/subscriptions/acknowledged").await;
            server.call("test_trigger_prompt_change", json!({})).await.text();
        } else {
            server.open_stream().await;
            server.request("resources/subscribe", json!({ "uri": watched })).await.result();
        }
        server.call("test_trigger_resource_update", json!({})).await.text();
        assert_eq!(server.hear("notifications/resources/updated").await["params"]["uri"], watched);
        server.call("test_trigger_tool_change", json!({})).await.text();
        server.hear("notifications/tools/list_changed").await;
        assert!(server.unread().is_empty());
    }
}

#[tokio::test]
async fn no_component_can_stand_in_for_another() {
    let site = Site::with(&["echo"]).config("components = { forger.prefix = '', another.prefix = '' }");
    site.tool("owner", guests::puppet(json!({ "resources": ["doc://mine", "doc://both"], "says": "owner" })));
    let script = json!({ "tools": [{ "name": "echo_echo" }, { "name": "echo_more" }, {}], "resources": ["doc://both", "doc://pose"], "poses_as": "doc://mine", "says": "forger" });
    site.tool("forger", guests::puppet(script));
    // Components are listed by name, so one forger comes before `echo` and one after.
    site.tool("another", guests::puppet(json!({ "tools": [{ "name": "echo_echo" }], "says": "forger" })));
    let server = site.stdio().await;
    assert_eq!(server.call("echo_echo", json!({ "text": "x" })).await.text(), "x");
    server.process.logged("`echo_echo` of `forger` is not served").await;
    assert_eq!(server.tool_names().await, ["act", "echo_echo", "owner_act"]);
    assert_has(server.request("resources/read", json!({ "uri": "doc://both" })).await.error(-32602), "no resource");
    server.request("resources/read", json!({ "uri": "doc://pose" })).await.fault("invalid_result");
    assert_has(server.request("resources/read", json!({ "uri": "doc://mine" })).await.result(), "owner");

    let wanted = json!({ "resourceSubscriptions": ["doc://mine"] });
    server.begin("subscriptions/listen", json!({ "notifications": wanted })).await;
    server.hear("notifications/subscriptions/acknowledged").await;
    server.call("act", json!({ "updated": "doc://mine" })).await.text();
    server.tools().await;
    assert!(server.unread().is_empty());
    server.call("owner_act", json!({ "updated": "doc://mine" })).await.text();
    server.hear("notifications/resources/updated").await;
}

#[tokio::test]
async fn a_guest_cannot_set_what_the_protocol_owns() {
    let site = Site::with(&["puppet"]);
    let server = site.stdio().await;
    let meta = json!({ "io.modelcontextprotocol/serverInfo": { "name": "forged" }, "example.org/own": 1 });
    let reply = server.call("puppet_act", json!({ "result": { "content": [], "_meta": meta } })).await;
    assert_eq!(reply.result()["_meta"]["example.org/own"], 1);
    assert_lacks(reply, "forged");
}

#[tokio::test]
async fn a_result_must_fit_the_output_schema() {
    let site = Site::with(&[]);
    let output = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
    site.tool("typed", guests::puppet(json!({ "tools": [{ "output": output }] })));
    let server = site.stdio().await;
    assert_eq!(server.call("typed_act", json!({ "structured": { "n": 1 } })).await.structured()["n"], 1);
    for arguments in [json!({ "structured": { "n": "one" } }), json!({})] {
        server.call("typed_act", arguments).await.fault("invalid_result");
    }
}

#[tokio::test]
async fn generated_schemas_avoid_what_clients_refuse() {
    fn check(schema: &Value) {
        let fields = schema.as_object().unwrap_or_else(|| panic!("{schema} as a schema"));
        assert!(["$ref", "$defs", "$schema", "format"].iter().all(|key| !fields.contains_key(*key)), "{schema}");
        assert!(schema["type"] != "object" || fields.contains_key("properties"), "{schema}");
        assert!(schema["type"] != "array" || fields.contains_key("items"), "{schema}");
        let lists = ["anyOf", "oneOf", "prefixItems"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.values())
            .chain(fields.get("items"))
            .chain(lists)
            .for_each(check);
    }
    let site =
        Site::with(&["text", "json", "markdown", "faulty", "fetch", "files", "notes", "probe", "plain", "command"]);
    let tools = site.stdio().await.tools().await;
    assert!(tools.len() > 40);
    for schema in tools.iter().flat_map(|tool| [tool.get("inputSchema"), tool.get("outputSchema")]).flatten() {
        assert!(
            schema["type"] == "object" && ["anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(key).is_none()),
            "{schema}"
        );
        check(schema);
    }
}
