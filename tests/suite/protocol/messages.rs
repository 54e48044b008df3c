//! JSON-RPC as real clients write it, on both fronts.

use crate::harness::{FRONTS, Site, assert_has};
use serde_json::{Value, json};

#[tokio::test]
async fn what_is_not_a_request_is_refused_and_the_next_one_is_served() {
    let cases: [(&[u8], i64); 11] = [
        (b"{bad", -32700),
        (b"{\"error\": oops", -32700),
        (b"\xff\xfe\x00\x01", -32700),
        (b"<!doctype html><html></html>", -32700),
        (b"GET / HTTP/1.1", -32700),
        (b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"a\xff\"}", -32700),
        (br#"{"jsonrpc":"2.0","id":1}"#, -32600),
        (br#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600),
        (b"[]", -32600),
        (b"42", -32600),
    ];
    for front in FRONTS {
        let site = Site::with(&["echo"]);
        let server = site.serve(front).await;
        for (bytes, code) in cases {
            server.send_bytes(bytes).await;
            server.next_error().await.error(code);
            server.assert_serves().await;
        }
    }
}

#[tokio::test]
async fn probes_are_answered_and_initialize_still_works() {
    for front in FRONTS {
        let site = Site::with(&["echo"]);
        let server = site.serve(front).await;
        assert_has(&server.request("server/discover", json!({})).await.result()["supportedVersions"], "2026-07-28");
        assert_has(server.request("no/such", json!({})).await.error(-32601), "no/such");
        server.speak("2025-06-18").await;
        server.assert_serves().await;
    }
}

#[tokio::test]
async fn what_needs_no_reply_gets_none_in_any_order() {
    for front in FRONTS {
        let site = Site::with(&["echo"]);
        let server = site.serve(front).await;
        for _ in 0..2 {
            server.notify("notifications/roots/list_changed", json!({})).await;
            server.notify("notifications/anything", Value::Null).await;
            server.notify("notifications/cancelled", json!({ "requestId": 1000 })).await;
            server.notify("notifications/cancelled", json!({})).await;
            server.tell(json!({ "jsonrpc": "2.0", "id": "unasked", "result": {} })).await;
            server.assert_serves().await;
            server.speak("2025-11-25").await;
        }
        assert!(server.unread().is_empty());
    }
}

#[tokio::test]
async fn ids_come_back_exactly_as_sent() {
    for front in FRONTS {
        let site = Site::conformance();
        let server = site.serve(front).await;
        server.speak("2025-11-25").await;
        let ids = [json!(42), json!("42"), json!(0), json!(-1), json!(u64::MAX), json!(""), json!("é\n\"")];
        for id in &ids {
            let params = json!({ "name": "test_tool_with_progress" });
            server.send(&json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })).await;
        }
        for id in &ids {
            server.reply_to(id).await.text();
        }
    }
}

#[tokio::test]
async fn nothing_may_be_spelt_in_several_ways() {
    for front in FRONTS {
        let site = Site::with(&["puppet"]);
        let server = site.serve(front).await;
        server.speak("2025-11-25").await;
        for params in [Value::Null, json!([]), json!({ "_meta": [] }), json!({ "cursor": null, "_meta": null })] {
            assert_has(server.request("tools/list", params).await.result(), "puppet_act");
        }
        assert_eq!(server.request("tools/call", json!({ "name": "puppet_act" })).await.text(), "act");
        assert_eq!(server.call("puppet_act", Value::Null).await.text(), "act");
    }
}

#[tokio::test]
async fn a_value_of_the_wrong_type_is_converted_when_nothing_is_lost() {
    let site = Site::with(&["text", "stats", "probe"]);
    let server = site.stdio().await;
    let find =
        async |limit: Value| server.call("text_find", json!({ "pattern": "a", "text": "aaa", "limit": limit })).await;
    assert_eq!(find(json!("2")).await.text(), find(json!(2)).await.text());
    for lossy in [json!("2.5"), json!("two"), json!(-1)] {
        assert_has(find(lossy).await.tool_error(), "limit");
    }
    assert_eq!(server.call("stats_describe", json!({ "numbers": "[1, 3]" })).await.structured()["mean"], 2.0);
    assert_has(server.call("probe_socket", json!({ "udp": "true" })).await.tool_error(), "denied");
}

#[tokio::test]
async fn bad_arguments_are_named_and_start_no_guest() {
    let site = Site::with(&["faulty"]);
    let server = site.stdio().await;
    for arguments in [json!({}), json!({ "how": "politely" }), json!({ "how": [] })] {
        let params = json!({ "name": "faulty_fail", "arguments": arguments, "_meta": { "progressToken": 1 } });
        assert_has(server.request("tools/call", params).await.tool_error(), "how");
    }
    assert!(server.unread().is_empty(), "a guest that starts reports progress");
    assert_has(server.call("faulty_fial", json!({})).await.error(-32602), "did you mean `faulty_fail`");
}

#[tokio::test]
async fn batches_are_served_in_the_one_revision_that_has_them() {
    let batch = json!([
        { "jsonrpc": "2.0", "id": 1, "method": "ping" },
        { "jsonrpc": "2.0", "method": "notifications/anything" },
        { "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "echo_echo", "arguments": { "text": "b" } } },
    ]);
    for front in FRONTS {
        let site = Site::with(&["echo"]);
        let server = site.serve(front).await;
        server.speak("2025-03-26").await;
        server.send(&batch).await;
        let replies = server.take("the batch's reply", Value::is_array).await;
        assert_eq!(replies.as_array().unwrap().len(), 2);
        assert_has(replies, r#""text":"b""#);

        let server = site.serve(front).await;
        server.speak("2025-06-18").await;
        server.send(&batch).await;
        assert_has(server.next_error().await.error(-32600), "batch");
    }
}
