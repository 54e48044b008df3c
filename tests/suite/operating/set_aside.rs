//! One component's trouble is its own, and so is one write's.

use crate::harness::{Front, Server, Site, assert_has, assert_lacks, guests, program, until};
use crate::suite::guest::serving::callers::{ONE, both, with_two_callers};
use serde_json::{Value, json};

#[tokio::test]
async fn a_component_that_lacks_a_value_or_a_folder_is_not_served_and_a_call_says_why() {
    for (setting, says) in [
        ("env.KEY.from-env = 'UNSET'", "the variable UNSET is not set"),
        ("env.KEY.from-file = 'late/file'", "cannot read"),
        ("fs = [{ host = 'late' }]", "cannot open the folder"),
        ("fs = [{ host = '${UNSET}/a' }]", "the variable UNSET is not set"),
    ] {
        let site = Site::with(&["echo", "probe"]).config(&format!("components.probe.{setting}"));
        let server = site.stdio().await;
        assert_eq!(server.tool_names().await, ["echo_echo"]);
        assert_has(server.call("probe_environment", json!({})).await.error(-32602), says);
        assert_has(server.process.logged("`probe` is not served").await, "toolcell.toml:1");
        if setting.contains("late") {
            site.write("late/file", "value");
            until(setting, async || server.tool_names().await.len() > 1).await;
        }
    }
}

#[tokio::test]
async fn a_file_that_has_changed_or_cannot_load_gives_that_reason_to_every_way_of_calling() {
    let site = Site::with(&["agent", "echo"]).config("components.agent.calls = ['echo/*']");
    site.run(&["lock", "tools", "--yes", "--config", "toolcell.toml"]).await.succeeded();
    site.tool("echo", guests::returning(1));
    site.tool("broken", "no component");
    let server = site.stdio().await;
    let changed =
        "`echo_echo` cannot be used now, as `echo` is not served: it is not the version that the lock file pins";
    assert_has(server.call("echo_echo", json!({})).await.error(-32602), changed);
    assert_has(server.call("agent_relay", json!({ "name": "echo_echo" })).await.text(), "is not served");
    assert_has(site.run(&["call", "tools", "echo_echo", "--config", "toolcell.toml"]).await.failed(), changed);
    assert_has(server.call("broken", json!({})).await.error(-32602), "has failed to load");
    assert_lacks(server.call("agent_relay", json!({ "name": "broken" })).await.text(), "is not served");
}

#[tokio::test]
async fn only_a_caller_who_may_use_it_learns_why() {
    let site = with_two_callers(&["probe"], "components.probe.env.KEY.from-env = 'UNSET'");
    site.write("toolcell.toml", site.read("toolcell.toml").replace(r#""ONE""#, r#""ONE", allow = ["other/*"]"#));
    let server = site.http().await;
    assert_lacks(server.connect().bearing(ONE).call("probe_stdin", json!({})).await, "UNSET");
    assert_has(both(&server).1.call("probe_stdin", json!({})).await, "UNSET");
}

/// Starts a server that can make no file larger than 64 MiB.
async fn with_file_limit(site: &Site) -> Server {
    let mut command = program("bash");
    command.args(["-c", r#"ulimit -f 65536; exec "$@""#, "bash"]).args(site.command_line());
    Server::start(command, Front::Stdio).await
}

#[tokio::test]
async fn a_write_past_the_systems_limit_fails_and_the_server_goes_on() {
    let site = Site::with(&["echo", "probe"]);
    let site = site.config("components.probe = { max-write = '1GiB', fs = [{ host = 'out', write = true }] }");
    site.write("out/grown", "");
    let server = with_file_limit(&site).await;
    server.call("probe_grow", json!({ "how": "seek", "bytes": 65 << 20 })).await.tool_error();
    server.assert_serves().await;
}

#[tokio::test]
async fn a_call_whose_record_does_not_fit_is_not_answered_and_leaves_no_half_line() {
    let site = Site::with(&["echo"]).config("audit.path = 'audit.jsonl'");
    let almost_full = "\n".repeat((64 << 20) - 50);
    site.write("audit.jsonl", &almost_full);
    let mut server = with_file_limit(&site).await;
    assert_lacks(server.call("echo_echo", json!({ "text": "unrecorded" })).await, "unrecorded\"");
    assert_eq!(server.process.exit().await.code(), Some(1));
    assert!(site.read("audit.jsonl") == almost_full);

    site.write("audit.jsonl", r#"{"version":1,"ti"#);
    site.stdio().await.assert_serves().await;
    let record: Value = serde_json::from_str(site.read("audit.jsonl").lines().nth(1).unwrap()).unwrap();
    assert_eq!(record["tool"], "echo");
}
