//! Change without a restart: tokens, rights, secrets and the audit file.

use crate::harness::{Client, Site, assert_has, assert_lacks, guests, patiently, until};
use crate::suite::guest::serving::callers::{ONE, both, status_with, with_two_callers};
use reqwest::{Method, Response};
use serde_json::json;

async fn subscribe(client: &Client) -> Response {
    let listen = client.message("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    client.post(&listen).send().await.unwrap().error_for_status().unwrap()
}

async fn until_ended(stream: Response) {
    patiently("the stream to end", stream.text()).await.unwrap();
}

#[tokio::test]
async fn a_withdrawn_token_is_refused_and_its_streams_end_and_nobody_elses() {
    let site = with_two_callers(&["faulty"], "limits.timeout = '10m'");
    let server = site.http().await;
    let (one, two) = both(&server);
    one.begin("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })).await;
    one.hear("notifications/subscriptions/acknowledged").await;
    let call = json!({ "name": "faulty_fail", "arguments": { "how": "sleep" }, "_meta": { "progressToken": 1 } });
    let mut streams = vec![subscribe(&two).await, two.post(&two.message("tools/call", call)).send().await.unwrap()];
    two.speak("2025-11-25").await;
    streams.push(two.http(Method::GET).send().await.unwrap().error_for_status().unwrap());

    site.write("two", "a-new-token");
    for stream in streams {
        until_ended(stream).await;
    }
    assert_eq!(two.http(Method::GET).send().await.unwrap().status(), 401);
    assert_eq!(status_with(&server, "a-new-token").await, 200);
    site.tool("a", guests::returning(1));
    one.hear("notifications/tools/list_changed").await;
}

#[tokio::test]
async fn rights_apply_at_once_and_no_edit_lets_everyone_in() {
    let site = with_two_callers(&["echo", "notes"], "");
    let server = site.http().await;
    let (one, _) = both(&server);
    let stream = subscribe(&one).await;
    site.write("toolcell.toml", "auth.tokens = [{ name = 'one', from-env = 'ONE', allow = ['echo/*'] }]");
    until_ended(stream).await;
    until("the rights to shrink", async || one.tool_names().await == ["echo_echo"]).await;

    site.write("toolcell.toml", "auth.tokens = [{ name = 'late', from-file = 'late' }]");
    server.process.logged("the edit of the config is not applied").await;
    until("the old token to end", async || status_with(&server, ONE).await == 401).await;
    site.write("late", "written-after-the-config");
    until("the file to count", async || status_with(&server, "written-after-the-config").await == 200).await;

    site.write("toolcell.toml", "# nothing");
    server.process.logged("nobody can come in").await;
    assert_eq!([status_with(&server, ONE).await, server.get("/metrics").await.0], [401, 401]);
}

#[tokio::test]
async fn what_needs_a_restart_is_named() {
    let site = Site::with(&["echo"]).config("http.signing-key.from-file = 'key'\nlimits.max-depth = 50");
    site.write("key", "a".repeat(32));
    let server = site.http().await;
    site.write(
        "toolcell.toml",
        "http.signing-key.from-file = 'key'\nlimits = { max-depth = 50, max-calls = 3 }\ninstructions = ''",
    );
    let line = server.process.logged("restart toolcell").await;
    assert!(line.ends_with("`limits.max-calls`"), "{line}");
    site.write("key", "b".repeat(32));
    server.process.logged("`http.signing-key`").await;
    assert_eq!(server.process.log().matches("loaded `echo`").count(), 1);
}

#[tokio::test]
async fn a_change_that_no_watcher_hears_of_is_found() {
    let site = Site::with(&["probe"]).config("components.probe.env.KEY.from-file = 'key'");
    site.write("key", "first");
    site.tool("a", guests::returning(1));
    // The kernel tells only the watchers of the folder in whose name a file was opened.
    std::fs::create_dir(site.path("unwatched")).unwrap();
    for (file, link) in [("key", "unwatched/key"), ("tools/a.wasm", "unwatched/a")] {
        std::fs::hard_link(site.path(file), site.path(link)).unwrap();
    }
    let server = site.stdio().await;
    std::fs::write(site.path("unwatched/key"), "second").unwrap();
    until("the value", async || server.call("probe_environment", json!({})).await.text().contains("second")).await;
    std::fs::write(site.path("unwatched/a"), guests::returning(2)).unwrap();
    until("the tool", async || server.call("a_run", json!({})).await.text() == "2").await;
}

#[tokio::test]
async fn an_audit_file_that_cannot_be_reopened_stays_in_use() {
    let site = Site::with(&["echo"]).config("audit.path = 'logs/audit.jsonl'");
    site.write("logs/audit.jsonl", "");
    let server = site.http().await;
    std::fs::rename(site.path("logs"), site.path("moved")).unwrap();
    server.process.hang_up();
    assert_has(server.process.logged("records still go").await, "logs/audit.jsonl");
    server.process.logged("applied").await;
    server.assert_serves().await;
    until("the record", async || site.read("moved/audit.jsonl").contains("echo")).await;
    assert_lacks(server.process.log(), "stopping");
}
