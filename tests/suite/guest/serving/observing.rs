//! Metrics, JSON logs and the audit trail.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Front, Server, Site, assert_has, assert_lacks, program, run, until};
use serde_json::{Value, json};

const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn metrics_count_by_tool_and_kind_and_pass_promtool() {
    let site = Site::with(&["faulty"]);
    let server = site.http().await;
    for how in ["not", "not", "trap"] {
        server.call("faulty_fail", json!({ "how": how })).await;
    }
    server.call("invented", json!({})).await.error(-32602);
    let metrics = server.get("/metrics").await.1;
    let value = |parts: &[&str]| {
        let line = metrics.lines().find(|line| parts.iter().all(|part| line.contains(part)));
        line.unwrap_or_else(|| panic!("no {parts:?} in {metrics}")).rsplit(' ').next().unwrap()
    };
    assert_eq!(value(&["toolcell_calls_total{", "fail\"", "\"ok\""]), "2");
    assert_eq!(value(&["toolcell_faults_total{", "kind=\"trap\""]), "1");
    assert_eq!(value(&["toolcell_call_duration_seconds_count{"]), "3");
    assert_lacks(&metrics, "invented");
    site.write("metrics", metrics);
    run(program("promtool").args(["check", "metrics"]).stdin(std::fs::File::open(site.path("metrics")).unwrap()))
        .await
        .succeeded();
}

#[tokio::test]
async fn json_logs_carry_the_traceparent_from_meta_or_header() {
    let site = Site::with(&["faulty"]);
    let mut command = site.serve_command();
    command.args(["--log-format", "json"]);
    let server = Server::start(command, Front::Http).await;
    let params = json!({ "name": "faulty_fail", "arguments": { "how": "trap" }, "_meta": { "traceparent": TRACE } });
    server.request("tools/call", params).await.fault("trap");
    server.process.logged(TRACE).await;
    let other = TRACE.replace("0af7", "ffff");
    server.follow(
        server.post(&server.call_message("faulty_fail", json!({ "how": "print" }))).header("traceparent", &other),
    );
    server.process.logged(&other).await;
    assert!(server.process.log().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[tokio::test]
async fn the_audit_trail_has_one_record_for_each_call() {
    let (granted, denied) = (Upstream::start(|_| ok("")).await, Upstream::start(|_| ok("")).await);
    let site = Site::with(&["probe", "faulty"])
        .config(&format!("audit.path = 'audit.jsonl'\ncomponents.probe.http = ['{}']", granted.origin));
    let mut server = site.stdio().await;
    server.call("probe_request", json!({ "url": granted.url("/private") })).await.text();
    server.call("probe_request", json!({ "url": denied.url("/") })).await.tool_error();
    server.call("faulty_fail", json!({ "how": "trap" })).await.fault("trap");
    server.cancel(&server.running("faulty_fail", json!({ "how": "spin" })).await).await;
    server.close_input().await;
    server.process.exit().await;

    let trail = site.read("audit.jsonl");
    assert_lacks(&trail, "private");
    let records: Vec<Value> = trail.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        records.iter().map(|record| &record["outcome"]).collect::<Vec<_>>(),
        ["ok", "error", "fault", "cancelled"]
    );
    assert_eq!(records[0]["origins"], json!([granted.origin]));
    assert_has(&records[1]["denials"], &denied.origin);
    assert_has(&records[2]["digest"], "sha256:");
    assert!(
        records[0]["peak_memory"].as_u64().unwrap() > 0
            && records[0]["caller"].is_string()
            && records[0]["version"] == 1
    );

    let site = site.config("audit = { path = 'audit.jsonl', arguments = true }");
    let server = site.stdio().await;
    server.call("probe_read", json!({ "path": "/wanted" })).await;
    until("the arguments to be recorded", async || site.read("audit.jsonl").contains("/wanted")).await;
    assert!(site.read("audit.jsonl").starts_with(&trail));
}

#[tokio::test]
async fn a_line_that_is_logged_during_a_call_names_its_caller_component_and_tool() {
    let store = format!("keyvalue.url = 'redis://{}'", crate::harness::services::free_address());
    let site = super::callers::with_two_callers(&["probe"], &format!("{store}\ncomponents.probe.keyvalue = true"));
    let mut command = site.serve_command();
    command.args(["--log-format", "json"]);
    let server = Server::start(command, Front::Http).await;
    super::callers::both(&server).0.call("probe_get", json!({ "key": "k" })).await.tool_error();
    let line: Value = serde_json::from_str(&server.process.logged("the key-value store is unavailable").await).unwrap();
    let fields = ["level", "caller", "component", "tool", "method"].map(|key| line[key].as_str());
    assert_eq!(fields, ["ERROR", "token:one", "probe", "get", "tools/call"].map(Some));
}
