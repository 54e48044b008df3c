//! A server behaves as a process would.

use super::{act, count, site};
use crate::harness::{FRONTS, Site, assert_has, until};
use serde_json::json;

#[tokio::test]
async fn it_starts_with_its_settings_and_is_kept() {
    let site = site("args = ['--size', '${SIZE}']\nenv.GIVEN = 'yes'").env("SIZE", "two words");
    for front in FRONTS {
        let server = site.serve(front).await;
        assert_eq!(act(&server, "settings").await.text(), r#"[["server","--size","two words"],"yes"]"#);
        assert_eq!([count(&server).await, count(&server).await], ["1", "2"]);
    }
    let site = site.config("components.server.keep = false");
    let server = site.stdio().await;
    assert_eq!([count(&server).await, count(&server).await], ["1", "1"]);
}

#[tokio::test]
async fn servers_in_go_and_on_the_rust_sdk_are_found_out_and_their_calls_overlap() {
    let site = Site::with(&["go-server", "rmcp-server"]);
    let server = site.stdio().await;
    for name in ["go-server", "rmcp-server"] {
        let call = async |tool| server.call(&format!("{name}_{tool}"), json!({})).await.text();
        assert_eq!([call("count").await, call("count").await], ["1", "2"]);
        assert_eq!(tokio::join!(call("meet"), call("meet")), ("met".into(), "met".into()));
    }
}

#[tokio::test]
async fn kind_overrides_what_the_host_finds() {
    let site = site("kind = 'command'");
    let server = site.stdio().await;
    assert_has(server.call("server", json!({})).await, "Starting up");
}

#[tokio::test]
async fn a_cancellation_reaches_it_and_costs_no_state() {
    let site = site("");
    for front in FRONTS {
        let server = site.serve(front).await;
        count(&server).await;
        server.cancel(&server.running("server_act", json!({ "do": "hold" })).await).await;
        until("the cancellation", async || act(&server, "cancellations").await.text() == "1").await;
        // The reply that is no longer wanted comes after all.
        assert_eq!(act(&server, "release").await.text(), "1");
        assert_eq!(count(&server).await, "2");
    }
}

#[tokio::test]
async fn a_call_that_waits_holds_up_no_other() {
    let site = site("");
    let server = site.stdio().await;
    let held = server.running("server_act", json!({ "do": "hold" })).await;
    assert_eq!(count(&server).await, "1");
    act(&server, "release").await.text();
    assert_eq!(server.reply_to(&held).await.text(), "released");
}

#[tokio::test]
async fn a_line_that_is_no_message_goes_to_the_log() {
    let site = site("").env("TOOLCELL_LOG_LEVEL", "debug");
    let server = site.stdio().await;
    for text in ["plain words", r#"{"level":"info"}"#, "[1, 2]", r#"{"id":999,"result":{}}"#] {
        assert_eq!(server.call("server_act", json!({ "do": "print", "text": text })).await.text(), "0");
    }
    server.process.logged("plain words").await;
}

#[tokio::test]
async fn its_home_lasts_across_restarts_and_has_a_quota() {
    let site = site("max-home = '64KiB'");
    let write =
        |path: &str, text: &str| json!({ "do": "write", "path": format!("/toolcell/home/{path}"), "text": text });
    assert_eq!(site.stdio().await.call("server_act", write("notes", "kept")).await.text(), "Ok(())");
    let server = site.stdio().await;
    let read = json!({ "do": "read", "path": "/toolcell/home/notes" });
    assert_eq!(server.call("server_act", read.clone()).await.text(), "kept");
    assert_has(server.call("server_act", write("large", &"x".repeat(100_000))).await.text(), "Err");
    server.process.logged("max-home").await;

    site.tool("other", crate::harness::guests::built("line-server"));
    assert_eq!(site.stdio().await.call("other_act", read).await.text(), "entity not found");
}

#[tokio::test]
async fn a_call_that_queues_holds_up_no_other_server() {
    let site = site("max-calls = 1\ntimeout = '10m'");
    site.tool("other", crate::harness::guests::built("line-server"));
    let server = site.stdio().await;
    server.running("server_act", json!({ "do": "hold" })).await;
    server.begin("tools/call", json!({ "name": "server_act" })).await;
    assert_eq!(server.call("other_act", json!({ "do": "count" })).await.text(), "1");
    assert!(server.unread().is_empty());
}
