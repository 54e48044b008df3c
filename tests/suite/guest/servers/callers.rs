//! Whose calls meet in one instance.

use super::{count, site};
use crate::harness::{Client, guests};
use crate::suite::guest::serving::callers::{both, with_two_callers};
use reqwest::header::HeaderMap;
use serde_json::json;

#[tokio::test]
async fn callers_share_neither_an_instance_nor_a_home() {
    let site = with_two_callers(&[], "");
    site.tool("server", guests::built("line-server"));
    let server = site.http().await;
    let (one, two) = both(&server);
    assert_eq!([count(&one).await, count(&one).await, count(&two).await], ["1", "2", "1"]);
    one.call("server_act", json!({ "do": "write", "path": "/toolcell/home/diary", "text": "private" })).await.text();
    let read = json!({ "do": "read", "path": "/toolcell/home/diary" });
    assert_eq!(one.call("server_act", read.clone()).await.text(), "private");
    assert_eq!(two.call("server_act", read).await.text(), "entity not found");
}

#[tokio::test]
async fn without_authentication_only_local_clients_are_one_caller() {
    let site = site("");
    let server = site.http().await;
    assert_eq!([count(&server).await, count(&server.connect()).await], ["1", "2"]);
    server.call("server_act", json!({ "do": "write", "path": "/toolcell/home/diary", "text": "private" })).await.text();

    let headers = HeaderMap::from_iter([("x-forwarded-for".parse().unwrap(), "192.0.2.1".parse().unwrap())]);
    let forwarded = Client::through(&server.url("/mcp"), reqwest::Client::builder().default_headers(headers));
    assert_eq!([count(&forwarded).await, count(&forwarded).await], ["1", "1"]);
    let read = json!({ "do": "read", "path": "/toolcell/home/diary" });
    assert_eq!(forwarded.call("server_act", read).await.text(), "entity not found");

    let site = site.config("http.allowed-hosts = ['127.0.0.1', 'tools.example']");
    let server = site.http().await;
    let other = server.connect();
    assert_eq!([count(&server).await, count(&server).await], ["1", "1"]);
    for client in [&*server, &other] {
        client.speak("2025-11-25").await;
        assert_eq!([count(client).await, count(client).await], ["1", "2"]);
    }
}
