//! What a balancer needs: connections that stay open, and calls that are never silent for long.

use super::http::{open, until_closed};
use crate::harness::{Server, Site, assert_has, patiently, until};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

async fn assert_answers(stream: &mut TcpStream) {
    stream.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
    let mut answer = Vec::new();
    while !answer.ends_with(b"\r\n\r\nok\n") {
        assert_ne!(patiently("an answer", stream.read_buf(&mut answer)).await.unwrap(), 0, "it was closed");
    }
}

async fn idle_connection(server: &Server) -> TcpStream {
    let mut stream = open(server, "").await;
    assert_answers(&mut stream).await;
    stream
}

#[tokio::test]
async fn an_idle_connection_outlasts_the_time_for_headers_until_its_next_request_begins() {
    let site = Site::with(&[]).config("http = { header-timeout = '2s', idle-timeout = '1h' }");
    let server = site.http().await;
    let mut idle = idle_connection(&server).await;
    until_closed(open(&server, "").await).await;
    assert_answers(&mut idle).await;
    idle.write_all(b"GET /hea").await.unwrap();
    assert_eq!(until_closed(idle).await, "");

    let site = Site::with(&[]).config("http = { header-timeout = '1h', idle-timeout = '200ms' }");
    let server = site.http().await;
    assert_eq!(until_closed(idle_connection(&server).await).await, "");
}

#[tokio::test]
async fn the_longest_idle_connection_makes_room() {
    let site = Site::with(&[]).config("http = { max-connections = 3, idle-timeout = '1h' }");
    let server = site.http().await;
    let oldest = idle_connection(&server).await;
    let mut others = Vec::new();
    for _ in 0..3 {
        others.push(idle_connection(&server).await);
    }
    assert_eq!(until_closed(oldest).await, "");
    for stream in &mut others {
        assert_answers(stream).await;
    }
}

#[tokio::test]
async fn a_silent_call_sends_keep_alives_and_a_queued_one_still_gets_its_503() {
    let site = Site::with(&["puppet"]).config(
        "limits = { max-calls = 1, timeout = '10m', queue-timeout = '18s' }
         components.puppet.fs = [{ host = 'signals', guest = '/signals' }]",
    );
    site.write("signals/other", "");
    let server = site.http().await;
    let call = || server.post(&server.call_message("puppet_act", json!({ "await_file": "/signals/go" }))).send();
    let queued = async {
        until("the first to run", async || server.get("/metrics").await.1.contains("toolcell_calls_running 1")).await;
        call().await.unwrap()
    };
    let (running, queued) = patiently("both heads", async { tokio::join!(call(), queued) }).await;
    assert_eq!(queued.status(), 503);
    site.write("signals/go", "");
    let events = running.unwrap().text().await.unwrap();
    assert!(events.starts_with(":\n\n"), "{events}");
    assert_has(events, r#""text":"act""#);
}
