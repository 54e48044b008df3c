//! Calls that go on as tasks.

use crate::harness::{FRONTS, Site, assert_has, until};
use crate::suite::guest::serving::callers::{both, with_two_callers};
use serde_json::{Value, json};

const WAITING: &str = "components.puppet = { fs = [{ host = 'signals', guest = '/signals' }], timeout = '10m' }";
const AT_ONCE: &str = "components.echo.tasks = { '*' = 'at-once' }";

fn waiting_site(more: &str) -> Site {
    let site = Site::with(&["puppet", "echo"]).config(&format!("{WAITING}\n{more}"));
    site.write("signals/other", "");
    site
}

fn until_signal() -> Value {
    json!({ "await_file": "/signals/go" })
}

#[tokio::test]
async fn a_slow_call_becomes_a_task_and_a_cancellation_ends_its_guest() {
    for front in FRONTS {
        let site = waiting_site("audit.path = 'audit.jsonl'");
        let server = site.serve(front).await;
        let (kept, cancelled) = tokio::join!(
            server.start_task("puppet_act", until_signal()),
            server.start_task("puppet_act", until_signal())
        );
        cancelled.ask(&server, "tasks/cancel").await.result();
        cancelled.when(&server, "cancelled").await;
        until("its record", async || site.read("audit.jsonl").contains("cancelled")).await;
        site.write("signals/go", "");
        assert_eq!(kept.when(&server, "completed").await.text(), "act");
        kept.ask(&server, "tasks/cancel").await.result();
        kept.when(&server, "completed").await;
    }
}

#[tokio::test]
async fn a_task_has_the_status_the_questions_and_the_fault_of_its_guest() {
    let site = Site::conformance();
    let server = site.stdio().await;
    let slow = server.start_task("slow_compute", json!({ "seconds": 100 })).await;
    until("its status", async || slow.ask(&server, "tasks/get").await.result()["statusMessage"] == "Computing").await;
    assert_has(
        server.start_task("protocol_error_job", json!({})).await.when(&server, "failed").await.fault("panic"),
        "crashed",
    );

    let asking = server.start_task("multi_input", json!({})).await;
    assert_eq!(asking.answer(&server, json!({ "name": "Ada" })).await, "[conformance] Please give `name`.");
    asking.answer(&server, json!({ "confirm": true })).await;
    assert_eq!(asking.when(&server, "completed").await.text(), r#""Ada" true"#);
    assert_eq!(server.call("slow_compute", json!({ "seconds": 0, "label": "it" })).await.text(), "Computed it.");
    server.call("failing_job", json!({})).await.error(-32021);
}

#[tokio::test]
async fn a_task_is_its_callers_own_and_goes_with_the_right_to_its_tool() {
    let site = with_two_callers(&["echo"], AT_ONCE);
    let server = site.http().await;
    let (one, two) = both(&server);
    let task = one.start_task("echo_echo", json!({ "text": "mine" })).await;
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_has(task.ask(&two, method).await.error(-32602), "no task");
    }
    assert_eq!(task.when(&one, "completed").await.text(), "mine");
    site.write("toolcell.toml", site.read("toolcell.toml").replace(r#""ONE""#, r#""ONE", allow = ["other/*"]"#));
    until("the edit", async || task.ask(&one, "tasks/get").await.0["error"]["code"] == -32602).await;
    assert_has(one.call_with_tasks("echo_echo", json!({ "text": "" })).await.error(-32602), "there is no tool");
}

#[tokio::test]
async fn tasks_are_bounded_in_number_bytes_and_time() {
    let site = waiting_site(&format!("{AT_ONCE}\nlimits = {{ max-tasks = 1, task-ttl = '3s' }}"));
    let server = site.stdio().await;
    let first = server.start_task("puppet_act", until_signal()).await;
    assert_eq!(server.call_with_tasks("echo_echo", json!({ "text": "ordinary" })).await.text(), "ordinary");
    site.write("signals/go", "");
    until("its expiry", async || first.ask(&server, "tasks/get").await.0["error"]["code"] == -32602).await;
    let is_task =
        async || server.call_with_tasks("echo_echo", json!({ "text": "" })).await.result()["taskId"].is_string();
    until("its place", is_task).await;

    let site = Site::with(&["probe"]).config(
        "limits.max-task-data = '10KiB'
         components.probe = { tasks.read = 'at-once', fs = [{ host = 'data', guest = '/data' }] }",
    );
    site.write("data/large", "x".repeat(20_000));
    let server = site.stdio().await;
    let task = server.start_task("probe_read", json!({ "path": "/data/large" })).await;
    assert_has(task.when(&server, "failed").await.fault("host"), "`max-task-data`");
}

#[tokio::test]
async fn a_task_outlives_its_connection_and_never_hangs_after_its_server() {
    let site = waiting_site("");
    let (mut closed, mut killed, next) = (site.stdio().await, site.stdio().await, site.stdio().await);
    let (finished, lost) =
        tokio::join!(closed.start_task("puppet_act", until_signal()), killed.start_task("puppet_act", until_signal()));
    closed.close_input().await;
    killed.process.child.kill().await.unwrap();
    assert_has(lost.when(&next, "failed").await.fault("host"), "has stopped");
    assert_eq!(finished.ask(&next, "tasks/get").await.result()["status"], "working");
    site.write("signals/go", "");
    assert!(closed.process.exit().await.success());
    assert_eq!(finished.when(&next, "completed").await.text(), "act");
}

#[tokio::test]
async fn without_a_store_a_call_stays_an_ordinary_one() {
    let site = Site::with(&["echo"]).config(&format!("{AT_ONCE}\nkeyvalue.path = 'toolcell.toml/store'"));
    assert_eq!(site.stdio().await.call_with_tasks("echo_echo", json!({ "text": "plain" })).await.text(), "plain");
}
