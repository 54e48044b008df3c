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
    assert_has(site.read("toolcell.lock"), r#""echo": {"#);
    assert_eq!(json!(site.stdio().await.tool_names().await), json!(["echo_echo", "first_echo"]));
    site.run(&["remove", "echo", "--config", "misspelt.toml"]).await.failed();
    site.run(&["remove", "echo"]).await.succeeded();
    assert!(!site.read("toolcell.lock").contains(r#""echo": {"#));
}

#[tokio::test]
async fn lock_and_remove_name_the_grants_that_hang_on_a_name() {
    let grants =
        "http = ['https://a.test']\nsecrets = [{ origin = 'https://a.test', header = 'x-key', from-env = 'UNSET' }]";
    let site =
        Site::with(&["echo"]).env("TOOLCELL_CONFIG", "toolcell.toml").config(&format!("[components.echo]\n{grants}"));
    let words = "http https://a.test, secret x-key for https://a.test";
    assert_has(site.run(&["lock", "tools", "--yes"]).await.succeeded(), words);
    assert_has(site.run(&["remove", "echo"]).await.stderr, words);
}

#[tokio::test]
async fn a_source_survives_add_and_then_lock_and_update_finds_its_folder_from_anywhere() {
    let site = Site::with(&[]);
    site.write("x.wasm", guests::returning(1));
    site.run(&["add", "x.wasm"]).await.succeeded();
    site.run(&["lock", "tools", "--yes", "--config", "toolcell.toml"]).await.succeeded();
    site.write("elsewhere/file", "");
    let update = async || {
        run(site.toolcell(&["update", "--yes", "--config", "../toolcell.toml"]).current_dir(site.path("elsewhere")))
            .await
    };
    let installed = || std::fs::read(site.path("tools/x.wasm")).unwrap();

    std::fs::remove_file(site.path("tools/x.wasm")).unwrap();
    update().await.succeeded();
    assert_eq!(installed(), guests::returning(1));
    site.write("x.wasm", guests::returning(2));
    update().await.succeeded();
    assert_eq!((installed(), site.files("elsewhere")), (guests::returning(2), vec!["file".into()]));

    std::fs::rename(site.path("tools"), site.path("served")).unwrap();
    site.write("x.wasm", guests::returning(3));
    let pins = site.read("toolcell.lock");
    assert_has(update().await.failed(), "--dir");
    assert_eq!(site.read("toolcell.lock"), pins);
}

#[tokio::test]
async fn grant_writes_only_a_config_that_can_start_and_keeps_how_the_file_is_saved() {
    let before = "\u{feff}# mine\r\n[limits]\r\ntimeout = '5s'\r\n";
    let site = Site::with(&["needy"]).env("TOOLCELL_CONFIG", "toolcell.toml").cold().config(before);
    site.write("cache/toolcell/file", "");
    assert_has(
        site.run(&["grant", "needy", "--yes", "--folder", "/notes=cache/toolcell"]).await.failed(),
        "toolcell's own",
    );
    assert_eq!(site.read("toolcell.toml"), before);

    site.write("notes/file", "");
    site.run(&["grant", "needy", "--yes", "--folder", "/notes=notes"]).await.succeeded();
    let after = site.read("toolcell.toml");
    assert!(
        after.starts_with(before) && after.contains("NEEDY_KEY") && !after.replace("\r\n", "").contains('\n'),
        "{after:?}"
    );
}

/// Node 22.17.1 starts the program with no variable unless it is handed them, and so does the stand-in here.
#[tokio::test]
async fn the_npm_launcher_passes_on_the_environment() {
    let site = Site::with(&[]);
    site.write("toolcell.mjs", std::fs::read(crate::harness::repository().join("packaging/npm/toolcell.js")).unwrap());
    ["linux-x64", "linux-arm64"].iter().for_each(|platform| site.write(&format!("{platform}/toolcell"), ""));
    site.write("old.cjs", "process.execve = (file, args, env = {}) => { console.log(env.KEY); process.exit(); };");
    let mut node = program("node");
    node.current_dir(site.path("")).args(["--require", "./old.cjs", "toolcell.mjs"]).env("KEY", "passed");
    assert_eq!(run(&mut node).await.succeeded(), "passed\n");
}
