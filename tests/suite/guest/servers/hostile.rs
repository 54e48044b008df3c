//! A server that breaks the rules fails its own calls, and starts anew at the next.

use super::{act, count, site};
use crate::harness::assert_has;
use serde_json::json;

#[tokio::test]
async fn each_fault_has_its_reason_and_the_next_call_gets_a_new_instance() {
    let site = site("max-output = '1MiB'\nmemory = '32MiB'");
    let server = site.stdio().await;
    let log = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}"#;
    let ping = r#"{"jsonrpc":"2.0","method":"ping","id":1}"#;
    for (action, text, kind, reason) in [
        ("exit", "", "exit", "out of cheese"),
        ("answer twice", "", "invalid_result", "twice"),
        ("flood", "one endless line", "output", "max-output"),
        ("flood", "short lines\n", "output", "max-output"),
        ("flood", &format!("{log}\n"), "output", "max-output"),
        ("flood", &format!("{ping}\n"), "output", "max-output"),
        ("hoard", "", "memory", "`memory`"),
    ] {
        assert_eq!(count(&server).await, "1", "before {action} {text}");
        assert_has(server.call("server_act", json!({ "do": action, "text": text })).await.fault(kind), reason);
        server.assert_serves().await;
    }
    assert_has(act(&server, "count").await.text(), "lost");
}

#[tokio::test]
async fn one_that_never_answers_runs_out_of_time() {
    let site = site("timeout = '2s'");
    let server = site.stdio().await;
    for action in ["hold", "spin"] {
        assert_eq!(count(&server).await, "1");
        assert_has(act(&server, action).await.fault("timeout"), "`timeout`");
    }
    assert_eq!(count(&server).await, "1");
}

#[tokio::test]
async fn one_that_will_not_stop_loses_its_state() {
    let site = site("timeout = '10m'");
    let server = site.stdio().await;
    count(&server).await;
    server.cancel(&server.running("server_act", json!({ "do": "spin" })).await).await;
    assert_eq!(count(&server).await, "1");
}

#[tokio::test]
async fn one_that_never_greets_holds_up_no_other() {
    let site = site("args = ['--mute']\ntimeout = '1s'");
    let server = site.stdio().await;
    assert_eq!(server.tool_names().await, ["echo_echo"]);
    assert_has(server.process.logged("`server` is not served").await, "`timeout`");
}
