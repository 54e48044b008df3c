//! HTTP from guests, and secrets. Every address here is a server of the test's own; the refusal of other
//! ranges is tested on the pure check, in host/server/src/services/http/address.rs.

use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Site, assert_has, assert_lacks, services, until};
use crate::suite::guest::limits::hostile::Watched;
use serde_json::json;

const SECRET: &str = "s3cr3t-0f-th3-0p3rat0r";

fn granting(origins: &[&str], more: &str) -> Site {
    Site::with(&["echo", "probe"])
        .env("SECRET", SECRET)
        .config(&format!("[components.probe]\nhttp = {origins:?}\n{more}"))
}

#[tokio::test]
async fn a_granted_origin_is_reached_over_one_connection() {
    let web =
        Upstream::start(|request| ok(format!("{} {} {}", request.method(), request.uri(), request.body().len()))).await;
    let site = granting(&[&web.origin], "");
    let server = site.stdio().await;
    for _ in 0..3 {
        let reply =
            server.call("probe_request", json!({ "url": web.url("/a?b"), "method": "PUT", "upload": 3_000_000 })).await;
        assert_eq!(reply.structured()["body"], "PUT /a?b 3000000");
    }
    assert_eq!(web.connections(), 1);
}

#[tokio::test]
async fn tls_is_verified() {
    let address = services::free_address();
    let site = granting(&[&format!("https://{address}")], "");
    services::certify(&site, &address);
    let config = format!(
        "server {{ listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; return 200 safe; }}"
    );
    let _nginx = services::nginx(&site, &config, &address).await;
    let (arguments, authority) = (json!({ "url": format!("https://{address}/") }), site.path("ca.pem"));
    site.stdio().await.call("probe_request", arguments.clone()).await.tool_error();
    let site = site.env("SSL_CERT_FILE", authority.display());
    assert_eq!(site.stdio().await.call("probe_request", arguments).await.structured()["body"], "safe");
}

#[tokio::test]
async fn any_other_origin_is_denied_and_the_denial_explains_itself() {
    let other = Upstream::start(|_| ok("")).await;
    let target = other.url("/");
    let web = Upstream::start(move |_| redirect(&target)).await;
    let site = granting(&[&web.origin], "").env("http_proxy", &other.origin).env("ALL_PROXY", &other.origin);
    let server = Watched::start(&site).await;
    for url in [other.url("/"), web.url("/redirects"), web.origin.replace("http:", "https:")] {
        assert_has(server.call("probe_request", json!({ "url": url })).await.tool_error(), "toolcell denied");
    }
    assert_has(server.0.process.logged("to allow it").await, &format!("http = [\"{}\"]", other.origin));

    let [granted, denied] = [&web, &other].map(|server| server.origin.strip_prefix("http://").unwrap());
    for (authority, path) in [
        (format!("{granted}@{denied}"), "/".into()),
        (granted.into(), other.url("/")),
        (granted.into(), format!("@{denied}/")),
        (granted.into(), format!("//{denied}/")),
        (granted.into(), format!("/{}", "a".repeat(200_000))),
    ] {
        server.call("probe_request_raw", json!({ "authority": authority, "path": path })).await;
    }
    server.call("probe_request_raw", json!({ "authority": granted, "path": "/", "impatient": true })).await.result();
    server.call("probe_request", json!({ "url": web.url("/"), "headers": { "host": denied } })).await.tool_error();
    let endless = json!({ "authority": "a".repeat(100_000), "path": "/" });
    assert_eq!(server.call("probe_request_raw", endless).await.tool_error(), "refused");
    assert_eq!(other.connections(), 0);
    assert!(web.requests().iter().all(|request| request.headers()["host"] == granted));
}

#[tokio::test]
async fn raw_sockets_stay_closed_even_with_an_http_grant() {
    let site = granting(&["http://localhost:1"], "");
    let server = Watched::start(&site).await;
    for (tool, arguments) in [("probe_socket", json!({ "udp": true })), ("probe_socket", json!({ "udp": false }))] {
        assert_has(server.call(tool, arguments).await.tool_error(), "denied");
    }
}

#[tokio::test]
async fn only_a_granted_name_is_looked_up() {
    let site = granting(&["http://localhost:1"], "");
    assert_has(Watched::start(&site).await.call("probe_look_up", json!({})).await.text(), "127, 0, 0, 1");
    let site = granting(&["https://*.localhost", "http://127.0.0.1:1"], "");
    let denied = Watched::start(&site).await.call("probe_look_up", json!({})).await.tool_error();
    assert_has(denied, "toolcell denied looking up localhost");
}

#[tokio::test]
async fn requests_bytes_and_time_are_bounded() {
    let web = Upstream::start(|request| ok(vec![b'x'; if request.uri() == "/large" { 3 << 20 } else { 1 }])).await;
    let silent = Upstream::raw(b"", false).await;
    let dripping = Upstream::raw(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nx", false).await;
    let site = granting(&[&web.origin], "max-requests = 5\nmax-transfer = '1MiB'");
    let server = Watched::start(&site).await;
    assert_has(server.call("probe_request", json!({ "url": web.url("/"), "times": 6 })).await, "`max-requests`");
    assert_eq!(web.requests().len(), 5);
    assert_has(server.call("probe_request", json!({ "url": web.url("/large") })).await, "`max-transfer`");
    assert_has(
        server.call("probe_request", json!({ "url": web.url("/"), "method": "POST", "upload": 3 << 20 })).await,
        "`max-transfer`",
    );

    let site = granting(&[&silent.origin, &dripping.origin], "timeout = '200ms'");
    let server = Watched::start(&site).await;
    server.call("probe_stdin", json!({})).await;
    let before = server.0.process.usage().descriptors;
    for upstream in [&silent, &dripping] {
        server.call("probe_request", json!({ "url": upstream.url("/") })).await.fault("timeout");
    }
    until("the connections to close", async || server.0.process.usage().descriptors <= before).await;
}

#[tokio::test]
async fn a_secret_reaches_its_origin_and_nothing_else() {
    let other = Upstream::start(|_| ok("")).await;
    let target = other.url("/");
    let web = Upstream::start(move |request| {
        let sent = &request.headers()["authorization"];
        let mut response =
            if request.uri() == "/away" { redirect(&target) } else { ok(sent.as_bytes().repeat(50_000)) };
        response.headers_mut().insert("x-echo", sent.clone());
        response
    });
    let web = web.await;
    let secret = format!(
        "secrets = [{{ origin = '{}', header = 'Authorization', prefix = 'Bearer ', from-env = 'SECRET' }}]",
        web.origin
    );
    let site = granting(&[&web.origin, &other.origin], &format!("{secret}\n[audit]\npath = 'audit.jsonl'"));
    let server = Watched::start(&site).await;

    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let headers = json!({ "authorization": "the guest's own" });
    let reply = server
        .call("probe_request", json!({ "url": web.url("/"), "headers": headers, "reversed": reversed(SECRET) }))
        .await;
    assert_eq!(reply.structured()["in_memory"], false);
    assert_has(&reply.structured()["headers"]["x-echo"], "Bearer ");
    assert_eq!(
        web.requests()[0].headers().get_all("authorization").iter().collect::<Vec<_>>(),
        [&format!("Bearer {SECRET}")]
    );
    let control = server.call("probe_request", json!({ "url": web.url("/"), "reversed": reversed("Bearer *") })).await;
    assert_eq!(control.structured()["in_memory"], true, "the search finds what is there");

    server.call("probe_request", json!({ "url": web.url("/away") })).await.text();
    assert!(!other.requests()[0].headers().contains_key("authorization"));
    let environment = server.call("probe_environment", json!({})).await;
    for text in [reply.to_string(), environment.to_string(), server.0.process.log(), site.read("audit.jsonl")] {
        assert_lacks(text, SECRET);
    }
}
