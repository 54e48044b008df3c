//! State between calls, in SQLite and in Redis.

use crate::harness::{Client, Site, assert_has, guests, services, until};
use crate::suite::guest::serving::callers::{both, with_two_callers};
use futures_util::future::join_all;
use serde_json::json;

async fn second_draft_works(one: &Client, two: &Client) {
    let get = async |client: &Client| client.call("second_get-many", json!({ "keys": ["0", "1"] })).await.text();
    let keys: Vec<_> = (0..1100).map(|number| number.to_string()).collect();
    one.call("second_set-many", json!({ "keys": keys, "value": "v" })).await.text();
    assert_eq!(one.call("second_count-keys", json!({})).await.text(), "1100");
    one.call("second_delete-many", json!({ "keys": ["1"] })).await.text();
    assert_eq!([get(one).await, get(two).await], [r#"["v",null]"#, "[null,null]"]);
    for sum in ["-2", "-4"] {
        assert_eq!(one.call("second_add", json!({ "key": "n", "delta": -2 })).await.text(), sum);
    }
    let swapped = one.call("second_swap", json!({ "key": "1", "intruder": "", "value": "new" })).await;
    assert_eq!([swapped.text(), get(one).await], [r#"[null,""]"#, r#"["v","new"]"#]);
    let large = json!({ "keys": ["a", "b"], "value": "x".repeat(100_000) });
    assert_has(one.call("second_set-many", large).await.tool_error(), "quota");
    assert_has(one.call("second-ungranted_count-keys", json!({})).await, "denied");
}

async fn keeps_its_promises(store: &str) {
    let grants = r#"components.probe.keyvalue = true
                    components.other.keyvalue = true
                    components.second.keyvalue = { quota = "200KiB" }
                    components.shared.keyvalue = { shared = true }
                    components.small.keyvalue = { quota = "4KiB" }"#;
    let site = with_two_callers(&["probe"], &format!("{store}\n{grants}"));
    for name in ["other", "shared", "small", "ungranted"] {
        site.tool(name, guests::built("probe"));
    }
    site.tool("second", guests::built("foreign"));
    site.tool("second-ungranted", guests::built("foreign"));
    let server = site.http().await;
    let (one, two) = both(&server);
    second_draft_works(&one, &two).await;
    let key = || json!({ "key": "k\u{0}:*" });
    for component in ["probe", "shared"] {
        one.call(&format!("{component}_set"), json!({ "key": key()["key"], "value": "v" })).await.text();
    }
    assert_eq!(one.call("probe_get", key()).await.text(), "v");
    assert_eq!(two.call("shared_get", key()).await.text(), "v");
    assert_eq!(two.call("probe_get", key()).await.tool_error(), "absent");
    assert_eq!(one.call("other_get", key()).await.tool_error(), "absent");
    assert_has(one.call("ungranted_get", key()).await.tool_error(), "denied");
    one.call("probe_increment", key()).await.tool_error();
    one.call("probe_delete", key()).await.text();
    assert_eq!(one.call("probe_get", key()).await.tool_error(), "absent");

    one.call("other_set", json!({ "key": "n", "value": "", "count": 1200 })).await.text();
    assert_eq!(one.call("other_keys", json!({})).await.text().matches("\"n0").count(), 1200);

    let fill = async |key| one.call("small_set", json!({ "key": key, "value": "x".repeat(3000) })).await;
    fill("a").await.text();
    fill("a").await.text();
    assert_has(fill("b").await.tool_error(), "quota");
    one.call("small_delete", json!({ "key": "a" })).await.text();
    fill("b").await.text();

    let twin = site.http().await;
    let clients = [one, both(&twin).0];
    for reply in
        join_all((0..60).map(|turn| clients[turn % 2].call("probe_increment", json!({ "key": "count" })))).await
    {
        reply.text();
    }
    assert_eq!(clients[0].call("probe_increment", json!({ "key": "count" })).await.structured()["result"], 61);
}

#[tokio::test]
async fn sqlite_keeps_data_private_bounded_and_exact_across_processes() {
    keeps_its_promises("keyvalue.path = 'data.sqlite'").await;
}

#[tokio::test]
async fn redis_keeps_data_private_bounded_and_exact_across_processes() {
    let address = services::free_address();
    let _redis = services::redis(&address).await;
    keeps_its_promises(&format!("keyvalue.url = 'redis://{address}'")).await;
}

#[tokio::test]
async fn an_acknowledged_write_survives_kill_9() {
    let site = Site::with(&["probe"]).config("components.probe.keyvalue = true");
    for count in 1..=5 {
        let mut server = site.stdio().await;
        server
            .begin(
                "tools/call",
                json!({ "name": "probe_set", "arguments": { "key": "k", "value": "v", "count": 500 } }),
            )
            .await;
        assert_eq!(server.call("probe_increment", json!({ "key": "count" })).await.structured()["result"], count);
        server.process.child.kill().await.unwrap();
    }
}

#[tokio::test]
async fn a_store_that_is_down_fails_its_calls_alone_and_recovers() {
    let address = services::free_address();
    let site = Site::with(&["probe", "echo"])
        .config(&format!("components.probe.keyvalue = true\nkeyvalue.url = 'redis://{address}'"));
    let server = site.stdio().await;
    let count = async || server.call("probe_increment", json!({ "key": "count" })).await;
    for _ in 0..2 {
        assert_has(count().await.tool_error(), "store");
        server.assert_serves().await;
        let mut redis = services::redis(&address).await;
        until("the store to be used", async || count().await.result()["isError"] != true).await;
        redis.child.kill().await.unwrap();
    }
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_left_alone() {
    let site = Site::with(&["probe"]).config("components.probe.keyvalue = true\nkeyvalue.path = 'data'");
    site.write("data", "someone's letter");
    let server = site.stdio().await;
    server.call("probe_set", json!({ "key": "k", "value": "v" })).await.tool_error();
    assert_eq!(site.read("data"), "someone's letter");
}

#[tokio::test]
async fn both_drafts_see_the_same_data() {
    let site = Site::with(&["probe"]).config("keyvalue.path = 'data.sqlite'\ncomponents.probe.keyvalue = true");
    site.stdio().await.call("probe_set", json!({ "key": "k", "value": "v" })).await.text();
    site.tool("probe", guests::built("foreign"));
    assert_eq!(site.stdio().await.call("probe_get-many", json!({ "keys": ["k"] })).await.text(), r#"["v"]"#);
}
