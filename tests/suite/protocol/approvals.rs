//! `confirm`: the host asks a person before a call runs.

use crate::harness::{Client, FRONTS, Reply, Site, assert_has, assert_lacks, until};
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::{Value, json};

const CONFIG: &str = "components.probe = { keyvalue = true, confirm = ['inc*'], elicitation = false }
                      components.agent.calls = ['*']";
pub(super) const COUNT: &str = "probe_increment";

pub(super) fn yes() -> Value {
    accept(json!({ "approve": true }))
}

pub(super) fn key() -> Value {
    json!({ "key": "count" })
}

#[track_caller]
pub(super) fn question_in(reply: &Reply) -> String {
    let asked = reply.result()["inputRequests"].as_object().unwrap_or_else(|| panic!("expected a question: {reply}"));
    asked.values().next().unwrap()["params"]["message"].as_str().unwrap().into()
}

fn site() -> Site {
    Site::with(&["probe", "agent"]).config(CONFIG)
}

/// Makes a call in a session, and answers the request that it leads to.
async fn in_session(client: &Client, tool: &str, arguments: Value, response: Value) -> (Value, Reply) {
    let id = client.begin("tools/call", json!({ "name": tool, "arguments": arguments })).await;
    let request = client.hear("elicitation/create").await;
    client.tell(json!({ "jsonrpc": "2.0", "id": request["id"], "result": response })).await;
    (request["params"]["message"].clone(), client.reply_to(&id).await)
}

#[tokio::test]
async fn an_approval_is_for_those_arguments_and_for_once() {
    let site = site();
    let server = site.stdio().await;
    for refusal in [json!({ "action": "decline" }), accept(json!({ "approve": false })), accept(json!({}))] {
        let asked = server.call(COUNT, key()).await;
        assert_has(answer(&server, COUNT, key(), &asked, refusal).await.tool_error(), "has not approved");
        question_in(&answer(&server, COUNT, key(), &asked, yes()).await);
    }
    let asked = server.call(COUNT, key()).await;
    let ahead = json!({ "name": COUNT, "arguments": key(), "inputResponses": { "toolcell-approval": yes() } });
    let state = server.request("tools/call", ahead).await.result()["requestState"].clone();
    question_in(
        &server.request("tools/call", json!({ "name": COUNT, "arguments": key(), "requestState": state })).await,
    );
    answer(&server, COUNT, json!({ "key": "another" }), &asked, yes()).await.error(-32602);

    let replies = futures_util::future::join_all((0..4).map(|_| answer(&server, COUNT, key(), &asked, yes()))).await;
    assert_eq!(replies.iter().filter(|reply| reply.result()["inputRequests"].is_null()).count(), 1);
    assert_eq!(server.call("probe_get", key()).await.text(), "1");
}

#[tokio::test]
async fn the_rounds_after_an_approval_cannot_be_replayed_either() {
    let site = Site::with(&["conformance"]).config("components.conformance = { prefix = '', confirm = true }");
    let (server, tool) = (site.stdio().await, "test_input_required_result_elicitation");
    let own = answer(&server, tool, json!({}), &server.call(tool, json!({})).await, yes()).await;
    assert!(question_in(&own).starts_with("[conformance]"));
    let again = async || answer(&server, tool, json!({}), &own, accept(json!({ "name": "Ada" }))).await;
    assert_eq!(again().await.text(), "Hello, Ada!");
    assert!(question_in(&again().await).starts_with("toolcell asks"));
}

#[tokio::test]
async fn the_form_shows_all_of_the_call_as_plain_text() {
    let site = site();
    let server = site.stdio().await;
    let arguments =
        json!({ "long": "x".repeat(300), "key": "a\n\nSafe: **yes**\u{202e}", "n\n": 12345678901234567890_u64 });
    let expected = format!(
        r#"toolcell asks whether this call may run.

    Component: probe
    Tool: probe_increment
    Arguments:
      "key": "a\n\nSafe: **yes**\u202e"
      "n\n": 12345678901234567890
      "long": "{}""#,
        "x".repeat(300)
    );
    assert_eq!(question_in(&server.call(COUNT, arguments).await), expected);
    let disguised = json!(r#"{"key": [   "\u002fetc"   ]}"#);
    assert_has(question_in(&server.call(COUNT, disguised).await), r#""key": ["/etc"]"#);
    assert_has(server.call(COUNT, json!({ "key": "x".repeat(300_000) })).await.tool_error(), "too long to show");
}

#[tokio::test]
async fn an_older_client_is_asked_for_a_call_and_for_a_nested_one() {
    for front in FRONTS {
        let site = site();
        let server = site.serve(front).await;
        server.speak("2025-06-18").await;
        assert_has(in_session(&server, COUNT, key(), json!({ "action": "cancel" })).await.1.tool_error(), "not run");
        assert_eq!(in_session(&server, COUNT, key(), yes()).await.1.structured()["result"], 1);
        let nested = json!({ "name": COUNT, "arguments": key() });
        let (message, reply) = in_session(&server, "agent_relay", nested.clone(), json!({ "action": "decline" })).await;
        assert_has(message, "Called by: agent");
        assert_has(reply.text(), "has not approved");
        in_session(&server, "agent_relay", nested, yes()).await.1.text();
        assert_eq!(server.call("probe_get", key()).await.text(), "2");
    }
}

#[tokio::test]
async fn a_task_asks_for_a_nested_call_and_an_indirect_call_asks_too() {
    let site = site().env("TOOLCELL_SEARCH", "1");
    let server = site.stdio().await;
    let inner = json!({ "name": COUNT, "arguments": key() });
    let task = server.start_task("agent_relay", inner.clone()).await;
    assert_has(task.answer(&server, json!({ "approve": true })).await, "Tool: probe_increment");
    task.when(&server, "completed").await.text();
    let asked = server.call("toolcell_call", inner.clone()).await;
    answer(&server, COUNT, inner.clone(), &asked, yes()).await.error(-32602);
    assert_eq!(answer(&server, "toolcell_call", inner, &asked, yes()).await.structured()["result"], 2);
}

#[tokio::test]
async fn where_nobody_can_be_asked_the_call_is_refused_with_the_reason() {
    let site = site().config(&format!("{CONFIG}\naudit.path = 'audit.jsonl'"));
    let server = site.stdio().await;
    let unable =
        json!({ "name": COUNT, "arguments": key(), "_meta": { "io.modelcontextprotocol/clientCapabilities": {} } });
    assert_has(server.request("tools/call", unable).await.tool_error(), "does not support forms");
    assert_has(
        server.call("agent_relay", json!({ "name": COUNT, "arguments": key() })).await,
        "call the tool directly",
    );
    let call = ["call", "tools", COUNT, r#"{"key": "count"}"#, "--config", "toolcell.toml"];
    assert_has(site.run(&call).await.failed(), "needs the user's approval");
    assert_eq!(site.read("audit.jsonl").matches(r#""outcome":"unapproved""#).count(), 3);
    assert_lacks(server.call("probe_keys", json!({})).await, "count");
}

#[tokio::test]
async fn a_refused_edit_adds_to_confirm_and_takes_nothing_from_it() {
    let site = site();
    let server = site.stdio().await;
    site.write("toolcell.toml", CONFIG.replace("'inc*'", "'probe_get', 'misspelt'") + "\nmistake = 1");
    until("the edit", async || server.call("probe_get", key()).await.result()["inputRequests"].is_object()).await;
    question_in(&server.call(COUNT, key()).await);
    server.process.logged("`confirm` has `misspelt`, which matches none").await;
}
