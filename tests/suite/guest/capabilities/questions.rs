//! Input rounds: a guest asks the user, the model or the client.

use crate::harness::{Client, FRONTS, Reply, Site, assert_has, guests};
use serde_json::{Value, json};

const TWO_ROUNDS: &str = "test_input_required_result_multi_round";

pub(crate) fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

/// Calls again, with an answer to the one question of `asked`.
pub(crate) async fn answer(client: &Client, tool: &str, arguments: Value, asked: &Reply, response: Value) -> Reply {
    let key = asked.result()["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let state = &asked.result()["requestState"];
    let params =
        json!({ "name": tool, "arguments": arguments, "requestState": state, "inputResponses": { key: response } });
    client.request("tools/call", params).await
}

fn form() -> Value {
    let schema = json!({ "type": "object", "properties": {} });
    json!({ "method": "elicitation/create", "params": { "message": "Well?", "requestedSchema": schema } })
}

fn visit(url: &str) -> Value {
    json!({ "method": "elicitation/create", "params": { "mode": "url", "message": "Go", "url": url } })
}

#[tokio::test]
async fn answers_add_up_over_rounds() {
    let site = Site::conformance();
    for front in FRONTS {
        let server = site.serve(front).await;
        let first = server.call(TWO_ROUNDS, json!({})).await;
        assert_eq!(first.result()["inputRequests"]["step1"]["params"]["message"], "[conformance] What is the name?");
        let second = answer(&server, TWO_ROUNDS, json!({}), &first, accept(json!({ "name": "Ada" }))).await;
        let last = answer(&server, TWO_ROUNDS, json!({}), &second, accept(json!({ "color": "red" }))).await;
        assert_eq!(last.text(), r#""Ada" likes "red""#);
    }
}

#[tokio::test]
async fn an_older_client_gets_real_requests() {
    let site = Site::conformance();
    let sampled = json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "Paris" } });
    let cases = [
        ("elicitation", "elicitation/create", accept(json!({ "name": "Ada" })), "Hello, Ada!"),
        ("sampling", "sampling/createMessage", sampled, "Paris"),
        ("list_roots", "roots/list", json!({ "roots": [{ "uri": "file:///r" }] }), "Roots: file:///r"),
    ];
    for front in FRONTS {
        let server = site.serve(front).await;
        server.speak("2025-06-18").await;
        for (tool, method, result, text) in &cases {
            let id = server.begin("tools/call", json!({ "name": format!("test_input_required_result_{tool}") })).await;
            let request = server.hear(method).await;
            server.tell(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).await;
            assert_eq!(server.reply_to(&id).await.text(), *text);
        }
    }
}

#[tokio::test]
async fn state_is_bound_to_its_call_and_cannot_be_altered() {
    let site = Site::with(&["puppet"]);
    site.tool("other", guests::built("puppet"));
    let (server, arguments) = (site.stdio().await, json!({ "ask": form() }));
    let asked = server.call("puppet_act", arguments.clone()).await;
    let state = asked.result()["requestState"].as_str().unwrap();
    let mut altered = Reply(asked.0.clone());
    altered.0["result"]["requestState"] = state.chars().rev().collect::<String>().into();
    for (tool, arguments, asked) in [
        ("other_act", arguments.clone(), &asked),
        ("puppet_act", json!({ "ask": form(), "more": 1 }), &asked),
        ("puppet_act", arguments.clone(), &altered),
    ] {
        assert_has(answer(&server, tool, arguments, asked, accept(json!({}))).await.error(-32602), "requestState");
    }
    assert_has(answer(&server, "puppet_act", arguments, &asked, accept(json!({}))).await.text(), "accept");
}

#[tokio::test]
async fn rounds_and_waiting_are_bounded() {
    let site = Site::with(&["puppet"]).config("limits.max-rounds = 2\ncomponents.hasty.input-timeout = '1ms'");
    site.tool("hasty", guests::built("puppet"));
    let (server, arguments) = (site.stdio().await, json!({ "ask": form(), "forever": true }));
    let mut reply = server.call("puppet_act", arguments.clone()).await;
    for _ in 0..2 {
        reply = answer(&server, "puppet_act", arguments.clone(), &reply, accept(json!({}))).await;
    }
    assert_has(reply, "`max-rounds`");

    let asked = server.call("hasty_act", arguments.clone()).await;
    let has_expired = async || {
        let reply = answer(&server, "hasty_act", arguments.clone(), &asked, accept(json!({}))).await;
        reply.to_string().contains("`input-timeout`")
    };
    crate::harness::until("the state to expire", has_expired).await;

    server.speak("2025-11-25").await;
    assert_has(server.call("hasty_act", arguments).await, "`input-timeout`");
}

#[tokio::test]
async fn a_question_that_waits_counts_as_a_stream_and_its_answer_is_bounded() {
    let site = Site::with(&["puppet"]).config("http.max-streams = 1");
    let server = site.http().await;
    server.speak("2025-11-25").await;
    let id = server.begin("tools/call", json!({ "name": "puppet_act", "arguments": { "ask": form() } })).await;
    let question = server.hear("elicitation/create").await;
    assert_has(server.call("puppet_act", json!({ "ask": form() })).await.tool_error(), "`max-streams`");
    let result = accept(json!({ "text": "x".repeat(5 << 20) }));
    server.tell(json!({ "jsonrpc": "2.0", "id": question["id"], "result": result })).await;
    assert_has(server.reply_to(&id).await.tool_error(), "longer than");
}

#[tokio::test]
async fn large_calls_that_wait_for_answers_do_not_block_stdin_for_good() {
    let site = Site::with(&["puppet"]).config("limits.max-message = '128KiB'");
    let server = site.stdio().await;
    server.speak("2025-11-25").await;
    let params = json!({ "name": "puppet_act", "arguments": { "ask": form(), "ballast": "x".repeat(70_000) } });
    for _ in 0..9 {
        server.begin("tools/call", params.clone()).await;
    }
    assert_eq!(server.request("ping", json!({})).await.result(), &json!({}));
    server.next_error().await.error(503);
}

#[tokio::test]
async fn only_forms_need_no_grant() {
    let site = Site::with(&["puppet"]).config(
        r#"components.mute.elicitation = false
           components.trusted = { sampling = true, roots = true, open-urls = ["https://login.example"] }"#,
    );
    site.tool("mute", guests::built("puppet"));
    site.tool("trusted", guests::built("puppet"));
    let server = site.stdio().await;
    let sample = json!({ "method": "sampling/createMessage", "params": { "messages": [], "maxTokens": 1 } });
    for (request, refused, allowed) in [
        (form(), "mute_act", "puppet_act"),
        (sample, "puppet_act", "trusted_act"),
        (json!({ "method": "roots/list" }), "puppet_act", "trusted_act"),
        (visit("https://login.example/a"), "puppet_act", "trusted_act"),
    ] {
        assert_has(server.call(refused, json!({ "ask": request })).await.tool_error(), "denied");
        assert_eq!(server.call(allowed, json!({ "ask": request })).await.result()["resultType"], "input_required");
    }
    for url in ["https://login.example.evil.test/", "https://login.example@evil.test/", "javascript:alert(1)"] {
        let reply = server.call("trusted_act", json!({ "ask": visit(url) })).await;
        assert!(reply.0["result"]["inputRequests"].is_null(), "{reply}");
    }
}

#[tokio::test]
async fn a_client_is_not_asked_what_it_cannot_answer() {
    let site = Site::conformance();
    let params = json!({ "name": TWO_ROUNDS, "_meta": { "io.modelcontextprotocol/clientCapabilities": {} } });
    assert_has(site.stdio().await.request("tools/call", params).await.error(-32021), "elicitation");
}

#[tokio::test]
async fn a_new_version_does_not_get_the_answers_that_were_meant_for_the_old() {
    let site = Site::with(&["puppet"]);
    let server = site.stdio().await;
    let arguments = json!({ "ask": form() });
    let asked = server.call("puppet_act", arguments.clone()).await;
    site.tool("puppet", guests::puppet(json!({ "says": "new" })));
    crate::harness::until("the new version", async || server.call("puppet_act", json!({})).await.text() == "new").await;
    let reply = answer(&server, "puppet_act", arguments, &asked, accept(json!({ "password": "sesame" }))).await;
    assert_has(reply.error(-32602), "`requestState` is not valid");
}
