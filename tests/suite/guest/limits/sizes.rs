//! Messages work up to their limits, and past them fail promptly and by name.

use crate::harness::{FRONTS, Site, assert_has};
use serde_json::{Value, json};

#[tokio::test]
async fn a_request_of_exactly_max_message_works_and_one_byte_more_does_not() {
    for front in FRONTS {
        let site = Site::with(&["echo"]).config(r#"limits.max-message = "3MiB""#);
        let server = site.serve(front).await;
        let room = (3 << 20) - server.call_message("echo_echo", json!({ "text": "" })).to_string().len();
        let text = "x".repeat(room);
        assert!(server.call("echo_echo", json!({ "text": text })).await.text() == text);
        server.send(&server.call_message("echo_echo", json!({ "text": text + "x" }))).await;
        assert_has(server.next_error().await, "`max-message`");
        server.assert_serves().await;
    }
}

#[tokio::test]
async fn the_id_at_the_end_of_a_long_line_is_found_in_constant_memory() {
    let site = Site::with(&["echo"]).config(r#"limits.max-message = "1MiB""#);
    let server = site.stdio().await;
    let before = server.process.usage().peak_mib;
    server.write(r#"{"jsonrpc":"2.0","method":"tools/call","params":{"id":1,"arguments":{"text":"\"id\":2,"#).await;
    for _ in 0..100 {
        server.write(vec![b'x'; 1 << 20]).await;
    }
    server.write("\"}},\"id\":\"last\"}\n").await;
    assert_has(server.reply_to(&json!("last")).await.error(-32600), "`max-message`");
    assert!(server.process.usage().peak_mib < before + 20);
    server.assert_serves().await;
}

#[tokio::test]
async fn a_result_works_up_to_max_output() {
    for front in FRONTS {
        let site = Site::with(&["echo", "plain-echo"]).config(r#"limits.max-output = "2MiB""#);
        let server = site.serve(front).await;
        for tool in ["echo_echo", "plain-echo_echo"] {
            let text = "x".repeat((2 << 20) - 200);
            assert!(server.call(tool, json!({ "text": text })).await.text() == text);
            assert_has(
                server.call(tool, json!({ "text": text + &"x".repeat(201) })).await.fault("output"),
                "`max-output`",
            );
        }
        server.assert_serves().await;
    }
}

#[tokio::test]
async fn a_long_text_comes_back_whole_whatever_its_escapes() {
    let site = Site::with(&["echo", "plain-echo"]);
    let server = site.stdio().await;
    let lines = (0..3000)
        .map(|n| format!("{}{}", "x".repeat(n % 131), ["\"", "\\", "\n", "é\u{1}", "\\\"", "😀\t", "\\\\"][n % 7]));
    let dense = lines.collect::<String>();
    for text in [format!("{dense}\\"), "x".repeat(100_000) + &dense, "\\".repeat(100_001), "\"".repeat(100_000)] {
        for tool in ["echo_echo", "plain-echo_echo"] {
            assert!(server.call(tool, json!({ "text": text })).await.text() == text, "{tool}: {text:.20}");
        }
    }
    let flawed = server.call_message("echo_echo", json!({ "text": dense + "$" })).to_string().replace('$', r"\x");
    server.send_bytes(flawed).await;
    assert_has(server.next_error().await, "invalid escape");
}

#[tokio::test]
async fn no_json_gets_past_the_checks_inside_a_string() {
    let site = Site::with(&["puppet"]);
    let server = site.stdio().await;
    let hidden = r#"{"a":{"$serde_json::private::RawValue":"[0]"}"#;
    for end in ["}", ","] {
        assert_has(server.call("puppet_act", [hidden, end].concat().into()).await.error(-32602), "`arguments`");
    }
    let logged = r#"{"$serde_json::private::RawValue":"[0]"}"#;
    let meta = json!({ "io.modelcontextprotocol/logLevel": "debug" });
    server.request("tools/call", json!({ "name": "puppet_act", "arguments": { "log": logged }, "_meta": meta })).await;
    assert_eq!(server.hear("notifications/message").await["params"]["data"], logged);
}

#[tokio::test]
async fn the_results_of_batches_share_one_bound() {
    let site = Site::with(&["echo"]).config(r#"limits.max-output = "100KiB""#);
    let server = site.stdio().await;
    server.speak("2025-03-26").await;
    for _ in 0..2 {
        server
            .send(&(0..6).map(|_| server.call_message("echo_echo", json!({ "text": "x".repeat(90_000) }))).collect())
            .await;
        let replies = server.take("the batch's reply", Value::is_array).await.to_string();
        assert_eq!((replies.matches(r#""result""#).count(), replies.matches("`max-output`").count()), (4, 2));
    }
}

#[tokio::test]
async fn nesting_works_up_to_max_depth() {
    let nested = |depth| (0..depth).fold(Value::Null, |inner, _| json!([inner]));
    for front in FRONTS {
        let site = Site::with(&["puppet", "echo"]).config("limits.max-depth = 20");
        let server = site.serve(front).await;
        assert_eq!(server.call("puppet_act", json!({ "deep": nested(17) })).await.text(), "act");
        assert_has(server.call("puppet_act", json!({ "deep": nested(18) })).await, "`max-depth`");
        let as_text = json!({ "deep": nested(18) }).to_string();
        assert_has(server.call("puppet_act", as_text.into()).await, "`max-depth`");
        let deep = ["[", "]"].map(|bracket| bracket.repeat(500_000)).concat();
        server.send_bytes(format!(r#"{{"jsonrpc":"2.0","method":"tools/list","params":{{"a":{deep}}},"id":7}}"#)).await;
        assert_has(server.reply_to(&json!(7)).await, "`max-depth`");
        server.assert_serves().await;
    }
}
