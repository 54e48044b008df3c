//! The stdio front, under the habits of real clients.

use crate::harness::{Client, Front, Process, Server, Site, assert_has, patiently, until};
use serde_json::json;
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[tokio::test]
async fn lines_are_read_as_windows_shells_and_editors_write_them() {
    let site = Site::with(&[]);
    let mut server = site.stdio().await;
    server.write(format!("\u{feff}{PING}\r\n\r\n\n  \t\n {PING} \n{PING}")).await;
    server.close_input().await;
    for _ in 0..3 {
        assert_eq!(server.reply_to(&json!(1)).await.result(), &json!({}));
    }
    assert!(server.process.exit().await.success());
    assert!(server.unread().is_empty());
}

#[tokio::test]
async fn a_big_message_may_be_split_inside_characters() {
    let site = Site::with(&["echo"]);
    let server = site.stdio().await;
    let text = "ü€🦀".repeat(120_000);
    let message = server.call_message("echo_echo", json!({ "text": text }));
    for piece in format!("{message}\n").as_bytes().chunks(997) {
        server.write(piece).await;
    }
    assert!(server.reply_to(&message["id"]).await.text() == text);
}

#[tokio::test]
async fn at_the_end_of_input_accepted_calls_finish() {
    let site = Site::conformance();
    let mut server = site.stdio().await;
    let id = server.begin("tools/call", json!({ "name": "test_tool_with_progress" })).await;
    server.close_input().await;
    server.reply_to(&id).await.text();
    assert!(server.process.exit().await.success());
}

#[tokio::test]
async fn requests_from_a_file_are_answered_into_a_file() {
    let site = Site::with(&["echo"]);
    site.write("in", format!("{}\n", Client::at("").call_message("echo_echo", json!({ "text": "filed" }))));
    let mut command = site.serve_command();
    command
        .stdin(std::fs::File::open(site.path("in")).unwrap())
        .stdout(std::fs::File::create(site.path("out")).unwrap());
    assert!(Process::spawn(&mut command).exit().await.success());
    assert_has(site.read("out"), "filed");
}

#[tokio::test]
async fn shutdown_waits_neither_for_a_stalled_peer_nor_for_ever_for_a_guest() {
    let site = Site::with(&["faulty"]).config(r#"limits = { timeout = "10m", shutdown-timeout = "200ms" }"#);
    let mut server = site.stdio().await;
    server.running("faulty_fail", json!({ "how": "spin" })).await;
    server.write(r#"{"jsonrpc":"2.0","#).await;
    server.process.terminate();
    assert!(server.process.exit().await.success());
}

#[tokio::test]
async fn a_broken_stdout_is_a_clean_exit() {
    let site = Site::with(&[]);
    let mut process = Process::spawn(site.serve_command().stdin(Stdio::piped()).stdout(Stdio::piped()));
    drop(process.child.stdout.take());
    let mut input = process.child.stdin.take().unwrap();
    input.write_all(format!("{PING}\n").as_bytes()).await.unwrap();
    assert!(process.exit().await.success());
}

#[tokio::test]
async fn a_broken_or_unread_stderr_holds_nothing_up() {
    for broken in [true, false] {
        let site = Site::with(&["faulty"]);
        let mut command = site.serve_command();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stderr.take_if(|_| broken);
        let (mut input, mut lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        let call = format!("{}\n", Client::at("").call_message("faulty_fail", json!({ "how": "panic" })));
        for _ in 0..300 {
            input.write_all(call.as_bytes()).await.unwrap();
            assert_has(patiently("a reply", lines.next_line()).await.unwrap().unwrap(), "as you wished");
        }
        drop(input);
        assert!(patiently("the exit", child.wait()).await.unwrap().success());
    }
}

#[tokio::test]
async fn a_slow_reader_causes_backpressure_and_loses_nothing() {
    const CALLS: usize = 2000;
    let site = Site::with(&["echo"]).config("limits = { max-calls = 8, max-queue = 64 }");
    let mut process = Process::spawn(site.serve_command().stdin(Stdio::piped()).stdout(Stdio::piped()));
    process.logged("ready: ").await;
    let (mut input, output) = (process.child.stdin.take().unwrap(), process.child.stdout.take().unwrap());
    let before = process.usage().peak_mib;
    let (sent, progress) = tokio::sync::watch::channel(0);
    tokio::spawn(async move {
        let (client, text) = (Client::at(""), "x".repeat(64 << 10));
        for count in 1..=CALLS {
            let call = client.call_message("echo_echo", json!({ "text": text }));
            input.write_all(format!("{call}\n").as_bytes()).await.unwrap();
            sent.send_replace(count);
        }
    });
    let mut last = 0;
    until("the server to stop reading", async || {
        !process.is_busy() && std::mem::replace(&mut last, *progress.borrow()) == last && last > 0
    })
    .await;
    assert!(last < CALLS / 2, "it read {last} calls with nobody reading the replies");
    let mut lines = BufReader::new(output).lines();
    for _ in 0..CALLS {
        assert!(patiently("a reply", lines.next_line()).await.unwrap().unwrap().len() > 64 << 10);
    }
    assert!(process.usage().peak_mib < before + 60);
}

#[tokio::test]
async fn a_desktop_app_may_give_no_environment_and_nowhere_to_write() {
    let site = Site::with(&["echo"]);
    let tools = site.path("tools");
    let mut command = site.toolcell(&["serve", tools.to_str().unwrap()]);
    command.env_clear().env("HOME", "/proc/nowhere").current_dir("/proc");
    let server = Server::start(command, Front::Stdio).await;
    server.assert_serves().await;
    server.process.logged("going without a cache").await;
}

#[tokio::test]
async fn serving_writes_nothing_to_the_working_directory() {
    let site = Site::with(&["echo"]);
    site.stdio().await.assert_serves().await;
    assert_eq!(site.files(""), ["toolcell.toml", "tools"]);
}
