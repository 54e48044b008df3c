//! `add` and `remove`.

use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Process, Site, assert_has, guests, program, run, services, until};
use serde_json::json;

const CUT_SHORT: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 9999\r\n\r\n\0asm";

fn digest(name: &str) -> String {
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, &guests::built(name));
    hash.as_ref().iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

#[tokio::test]
async fn a_component_from_a_private_registry_is_served_and_removed() {
    let (site, address) = (Site::with(&[]), services::free_address());
    let _registry = services::registry(&site, &address).await;
    let reference = format!("{address}/acme/echo:1.0");
    site.write("echo.wasm", guests::built("echo"));
    site.write("wasm.json", r#"{"architecture":"wasm","os":"wasip2"}"#);
    let oras = async |arguments: &[&str]| {
        let mut command = program("oras");
        command.current_dir(site.path("")).env("DOCKER_CONFIG", site.path("docker"));
        run(command.args(arguments).arg("--plain-http")).await.succeeded();
    };
    oras(&["login", &address, "-u", "reader", "-p", "sesame"]).await;
    oras(&[
        "push",
        &reference,
        "--config",
        "wasm.json:application/vnd.wasm.config.v0+json",
        "echo.wasm:application/wasm",
    ])
    .await;
    oras(&["push", &format!("{address}/acme/text:1"), "wasm.json:text/plain"]).await;

    assert_has(site.run(&["add", &reference]).await.failed(), "docker login");
    let docker = site.path("docker");
    let site = site.env("DOCKER_CONFIG", docker.display());
    assert_has(site.run(&["add", &format!("{address}/acme/text:1")]).await.failed(), "wasm");
    assert_has(site.run(&["add", &reference]).await.succeeded(), &digest("echo"));
    site.stdio().await.assert_serves().await;

    site.run(&["remove", "echo"]).await.succeeded();
    assert!(site.files("tools").is_empty());
    assert_has(site.run(&["remove", "echo"]).await.failed(), "echo");
}

#[tokio::test]
async fn a_download_over_tls_is_checked_against_its_digest() {
    let (site, address) = (Site::with(&[]), services::free_address());
    services::certify(&site, &address);
    site.write("html/echo.wasm", guests::built("echo"));
    let server =
        format!("server {{ listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; root html; }}");
    let _nginx = services::nginx(&site, &server, &address).await;
    let url = format!("https://{address}/echo.wasm");
    assert_has(site.run(&["add", &url]).await.failed(), "certificate");

    let authority = site.path("ca.pem");
    let site = site.env("SSL_CERT_FILE", authority.display());
    assert_has(site.run(&["add", &url, "--digest", &digest("text")]).await.failed(), &digest("echo"));
    assert!(site.files("tools").is_empty());
    site.run(&["add", &url, "--digest", &digest("echo")]).await.succeeded();
    assert_eq!(site.files("tools"), ["echo.wasm"]);
}

#[tokio::test]
async fn a_failed_or_interrupted_download_leaves_nothing_behind() {
    let site = Site::with(&[]);
    let (cut, stalled) = (Upstream::raw(CUT_SHORT, true).await, Upstream::raw(CUT_SHORT, false).await);
    let (page, circle) = (Upstream::start(|_| ok("<html>")).await, Upstream::start(|_| redirect("/a.wasm")).await);
    for source in [&cut, &page, &circle] {
        site.run(&["add", &source.url("/a.wasm")]).await.failed();
    }
    let mut adding = Process::spawn(&mut site.toolcell(&["add", &stalled.url("/a.wasm")]));
    until("the download to begin", async || stalled.connections() > 0).await;
    adding.child.kill().await.unwrap();
    assert!(site.files("tools").is_empty());
}

#[tokio::test]
async fn add_replaces_nothing_and_passes_on_no_grant_unasked() {
    let site = Site::with(&["echo"]).config("components.heir.sampling = true");
    site.write("echo.wasm", guests::built("text"));
    assert_has(site.run(&["add", "./echo.wasm"]).await.failed(), "--force");
    assert!(std::fs::read(site.path("tools/echo.wasm")).unwrap() == guests::built("echo"));
    site.run(&["add", "./echo.wasm", "--force"]).await.succeeded();
    assert_has(
        site.run(&["add", "./echo.wasm", "--name", "heir", "--config", "toolcell.toml"]).await.failed(),
        "--yes",
    );
    site.run(&["add", "./echo.wasm", "--name", "../escape"]).await;
    assert!(!site.path("escape.wasm").exists() && !site.path("tools/heir.wasm").exists());
}

#[tokio::test]
async fn add_pins_its_one_component_in_a_lock_file_that_exists() {
    let site = Site::with(&[]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.write("echo.wasm", guests::built("echo"));
    site.run(&["add", "./echo.wasm", "--name", "first", "--yes"]).await.succeeded();
    assert!(!site.path("toolcell.lock").exists());

    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    site.tool("smuggled", guests::returning(1));
    site.run(&["add", "./echo.wasm", "--yes"]).await.succeeded();
    assert_has(site.read("toolcell.lock"), "echo.wasm");
    assert_eq!(json!(site.stdio().await.tool_names().await), json!(["echo_echo", "first_echo"]));
    site.run(&["remove", "echo", "--config", "misspelt.toml"]).await.failed();
    site.run(&["remove", "echo"]).await.succeeded();
    assert!(!site.read("toolcell.lock").contains("echo.wasm"));
}
