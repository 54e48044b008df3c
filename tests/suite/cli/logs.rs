//! The record of calls, and `logs`.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Process, Server, Site, assert_has, assert_lacks, patiently, repository, until};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, BufReader};

const FOLDER: &str = "home/.local/share/toolcell/record";

async fn stop(mut server: Server) {
    server.close_input().await;
    assert!(server.process.exit().await.success());
}

async fn records(site: &Site, more: &[&str]) -> Vec<Value> {
    let printed = site.run(&[&["logs", "--json"], more].concat()).await.succeeded();
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn logs_shows_what_each_call_did_and_no_argument_or_result() {
    let web = Upstream::start(|_| ok("a result")).await;
    let site = Site::with(&["probe", "faulty"]).env("TOOLCELL_SEARCH", "1").env("TZ", "UTC").config(&format!(
        "components.probe = {{ http = ['{}'], fs = [{{ host = 'out', guest = '/out', write = true }}] }}",
        web.origin
    ));
    site.write("out/other", "");
    let server = site.stdio().await;
    server.call("probe_request", json!({ "url": web.url("/an-argument") })).await.text();
    server
        .call("probe_change", json!({ "how": "write", "path": "/out/new\u{1b}[2J", "to": "an argument" }))
        .await
        .text();
    server.call("probe_change", json!({ "how": "remove", "path": "/out/missing" })).await.tool_error();
    server.call("probe_get", json!({ "key": "an argument" })).await.tool_error();
    server.call("toolcell_search", json!({ "query": "an argument" })).await.text();
    let incident = server.call("faulty_fail", json!({ "how": "panic" })).await.0["error"]["data"]["incident"].take();
    stop(server).await;

    let shown = site.run(&["logs"]).await.succeeded();
    let wrote = format!("wrote {}", site.path("out/new").display());
    ["probe_request  ok", &web.origin, &wrote, "denied the key-value store", "toolcell_search  ok", "panicked"]
        .iter()
        .for_each(|part| assert_has(&shown, part));
    let stored = site.read(&format!("{FOLDER}/calls.jsonl"));
    ["argument", "a result", "missing", "\u{1b}"]
        .iter()
        .for_each(|part| assert_lacks(format!("{stored}{shown}"), part));
    let mode = |path: &str| site.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(FOLDER), mode(&format!("{FOLDER}/calls.jsonl"))), (0o700, 0o600));

    assert_eq!((records(&site, &["probe"]).await.len(), records(&site, &["-n", "2"]).await.len()), (4, 2));
    let fault = site.run(&["logs", "--incident", incident.as_str().unwrap()]).await.succeeded();
    assert!(fault.contains("as you wished") && fault.contains("panic_fmt") && !fault.contains("probe"), "{fault}");
    assert_has(site.run(&["logs", "--incident", "0"]).await.failed(), "no such incident");
}

#[tokio::test]
async fn servers_share_a_bounded_record_and_logs_follows_it_into_its_next_file() {
    let site = Site::with(&["echo"]);
    let mut following = Process::spawn(site.toolcell(&["logs", "--follow", "--json"]).stdout(Stdio::piped()));
    let mut lines = BufReader::new(following.child.stdout.take().unwrap()).lines();
    let (first, second) = (site.stdio().await, site.stdio().await);
    let mut call_and_see = async |server: &Server| {
        server.assert_serves().await;
        assert_has(patiently("a line", lines.next_line()).await.unwrap().unwrap(), "echo_echo");
    };
    call_and_see(&first).await;
    for _ in 0..2 {
        let file = std::fs::File::options().append(true).open(site.path(&format!("{FOLDER}/calls.jsonl")));
        std::io::Write::write_all(&mut file.unwrap(), (" ".repeat((1 << 20) - 1) + "\n").repeat(8).as_bytes()).unwrap();
        call_and_see(&second).await;
        call_and_see(&first).await;
    }
    assert_eq!(site.files(FOLDER), ["calls.1.jsonl", "calls.jsonl", "calls.lock"]);
    assert_eq!(records(&site, &[]).await.len(), 4);
}

#[tokio::test]
async fn trouble_with_the_record_stops_no_call_and_it_can_be_turned_off() {
    let site = Site::with(&["echo"]);
    site.write(FOLDER, "a file in its way");
    let server = site.stdio().await;
    server.assert_serves().await;
    server.process.logged("calls are not recorded").await;
    std::fs::remove_file(site.path(FOLDER)).unwrap();
    server.assert_serves().await;
    until("its line", async || !records(&site, &[]).await.is_empty()).await;

    let site = Site::with(&["echo"]).config("record = false");
    let server = site.stdio().await;
    server.assert_serves().await;
    stop(server).await;
    assert!(!site.path(FOLDER).exists());
}

#[tokio::test]
async fn logs_reads_a_released_audit_file_however_it_was_saved() {
    let released = std::fs::read_to_string(repository().join("tests/released/audit-1.jsonl")).unwrap();
    let site = Site::with(&[]).config("audit.path = 'audit.jsonl'");
    site.write("audit.jsonl", format!("\u{feff}{}\r\n{{\"cut", released.replace('\n', "\r\n")));
    let shown = site.run(&["logs", "--config", "toolcell.toml"]).await.succeeded();
    ["faulty/fail  ok", "denied the key-value store", "trap, incident aed8"]
        .iter()
        .for_each(|it| assert_has(&shown, it));
    site.write("audit.jsonl", released.replace(r#""version":1"#, r#""version":2"#));
    assert_has(site.run(&["logs", "--file", "audit.jsonl"]).await.failed(), "upgrade toolcell");
}
