//! A server's own requests. Its instance waits for the answer.

use super::{count, site};
use crate::harness::{FRONTS, assert_has};
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::{Value, json};

fn form() -> Value {
    let params = json!({ "message": "Well?", "requestedSchema": { "type": "object", "properties": {} } });
    json!({ "do": "ask", "method": "elicitation/create", "params": params })
}

#[tokio::test]
async fn it_waits_between_the_rounds_of_a_stateless_client() {
    for settings in ["", "keep = false"] {
        let site = site(settings);
        for front in FRONTS {
            let server = site.serve(front).await;
            let asked = server.call("server_act", form()).await;
            assert_has(&asked, "[server] Well?");
            server.request("resources/list", json!({})).await.result();
            let answered = answer(&server, "server_act", form(), &asked, accept(json!({ "name": "Ada" }))).await;
            assert_has(answered.text(), "Ada");
            // The code before the question has run once.
            assert_eq!(count(&server).await, if settings.is_empty() { "2" } else { "1" });
            assert_has(answer(&server, "server_act", form(), &asked, accept(json!({}))).await, "start the call again");
        }
    }
}

#[tokio::test]
async fn an_answer_that_comes_to_another_replica_gets_a_clear_error() {
    let site = site("").config("http.signing-key.from-env = 'KEY'").env("KEY", "k".repeat(32));
    let (one, other) = (site.http().await, site.http().await);
    let asked = one.call("server_act", form()).await;
    assert_has(answer(&other, "server_act", form(), &asked, accept(json!({}))).await, "another replica");
    assert_has(answer(&one, "server_act", form(), &asked, accept(json!({}))).await.text(), "accept");
}

#[tokio::test]
async fn sampling_needs_its_grant_and_its_roots_are_its_folders() {
    let sample =
        json!({ "do": "ask", "method": "sampling/createMessage", "params": { "messages": [], "maxTokens": 1 } });
    let site = site("fs = [{ host = 'data', guest = '/my data' }]");
    site.write("data/file", "");
    let server = site.stdio().await;
    assert_has(server.call("server_act", sample.clone()).await, "not granted");
    server.process.logged("sampling = true").await;
    let roots = server.call("server_act", json!({ "do": "ask", "method": "roots/list", "params": {} })).await;
    assert_has(roots.text(), r#"{"roots":[{"uri":"file:///my%20data"}]}"#);

    let site = site.config("components.server.sampling = true");
    let server = site.stdio().await;
    server.speak("2025-06-18").await;
    let id = server.begin("tools/call", json!({ "name": "server_act", "arguments": sample })).await;
    let result = json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "Paris" } });
    let request = server.hear("sampling/createMessage").await;
    server.tell(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).await;
    assert_has(server.reply_to(&id).await.text(), "Paris");
}
