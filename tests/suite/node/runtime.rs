//! Code gives in a cell what it gives under Node, or fails and says why.

use super::{evaluate, with_evaluator};
use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Front, Server, assert_has, program, repository, until};
use hyper::Response;
use serde_json::json;
use std::io::Write;
use std::path::Path;

pub(crate) fn gzipped(text: &str) -> Response<bytes::Bytes> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_bytes()).unwrap();
    Response::builder().header("content-encoding", "gzip").body(packer.finish().unwrap().into()).unwrap()
}

/// The programs of both languages' corpora know this as `site`.
pub(crate) async fn site_of_corpus() -> Upstream {
    let latin = || Response::builder().header("content-type", "text/html; charset=windows-1252");
    let web = Upstream::start(move |request| match request.uri().path() {
        "/gzip" => gzipped("unpacked"),
        "/latin" => latin().body(b"caf\xe9 \x80"[..].into()).unwrap(),
        "/missing" => Response::builder().status(404).body("no".into()).unwrap(),
        "/redirect" => redirect("/echo"),
        _ => ok(format!("{} {:?} {:?}", request.method(), request.headers().get("x-mark"), request.body())),
    });
    web.await
}

#[tokio::test]
async fn each_line_of_the_corpus_gives_what_node_gives() {
    let (web, silent) = (site_of_corpus().await, Upstream::raw(b"", false).await);
    let cut = Upstream::raw(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nless", true).await;
    let (origin, silent, cut) = (&web.origin, &silent.origin, &cut.origin);
    let site = with_evaluator().await.config(&format!(
        "[components.node]
         env.TZ = 'Europe/Berlin'
         http = ['{origin}', '{silent}', '{cut}']
         fs = [{{ host = 'for-cell', guest = '/folder', write = true }}]"
    ));
    ["for-cell", "for-node"].iter().for_each(|folder| std::fs::create_dir(site.path(folder)).unwrap());
    let cell = site.stdio().await;
    let mut node = program("node");
    node.arg("--experimental-strip-types").arg(repository().join("tests/programs/node/src/index.ts")).arg("--quiet");
    node.env("TZ", "Europe/Berlin").env("LC_ALL", "en_US.UTF-8");
    let node = Server::start(node, Front::Stdio).await;

    let dates = "D = new Date('2026-01-05T14:07:09.123Z'), S = new Date('2026-07-15T23:30:00Z')";
    let corpus = std::fs::read_to_string(repository().join("tests/programs/node/alike.txt")).unwrap();
    let mut differences = Vec::new();
    for line in corpus.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let code = |folder: &Path| {
            format!("const {dates}, site = '{origin}', silent = '{silent}', cut = '{cut}', folder = {folder:?}; {line}")
        };
        let ours = evaluate(&cell, &code("/folder".as_ref())).await;
        let theirs = node.call("evaluate", json!({ "code": code(&site.path("for-node")) })).await;
        if ours.0["result"]["content"] != theirs.result()["content"] {
            differences.push(format!("{line}\n  cell: {ours}\n  Node: {theirs}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn endless_recursion_of_any_kind_throws_and_does_not_trap() {
    let site = with_evaluator().await;
    let server = site.stdio().await;
    for code in [
        "JSON.parse('['.repeat(1e6))",
        "eval('('.repeat(1e6))",
        "let proxy = {}; for (let depth = 0; depth < 1e5; depth++) proxy = new Proxy(proxy, {}); proxy.name",
        "const dive = async () => { await dive(); }; await dive()",
        "({ get self() { return this.self; } }).self",
        "class Deep { constructor() { new Deep(); } }; new Deep()",
        "function* dive() { yield* dive(); }; [...dive()]",
        "const loop = { toString: () => `${loop}` }; `${loop}`",
        "const dive = () => [2, 1].sort(dive); dive()",
        "const dive = () => 'a'.replace(/a/, dive); dive()",
        "const dive = () => Reflect.apply(dive.bind(null), null, []); dive()",
        "const nested = []; nested.push(nested); nested.flat(Infinity)",
        "new RegExp('(?:'.repeat(1e6))",
    ] {
        let error = evaluate(&server, code).await.tool_error();
        assert!(error.contains("stack"), "{code}: {error:.200}");
    }
}

#[tokio::test]
async fn what_no_cell_can_do_fails_when_it_is_used() {
    let site = with_evaluator().await;
    let server = site.stdio().await;
    for (code, says) in [
        ("require('child_process').execSync('ls')", "no process can be started"),
        ("await require('events').once(require('net').connect(5432), 'connect')", "no raw socket"),
        ("await require('events').once(require('http').createServer().listen(0), 'listening')", "no port"),
        ("new (require('worker_threads').Worker)('./other.js')", "no thread"),
        ("require('fs').writeFileSync('/tmp/fast.node', ''); require('/tmp/fast.node').run()", "native add-on"),
    ] {
        assert_has(evaluate(&server, code).await.tool_error(), says);
    }
    let uncaught = "setTimeout(() => { throw new Error('nobody catches me'); }); await new Promise(() => {})";
    assert_has(evaluate(&server, uncaught).await.fault("exit"), "nobody catches me");
}

#[tokio::test]
async fn timers_rest_between_calls_and_fire_at_the_next() {
    let web = Upstream::start(|_| ok("")).await;
    let site = with_evaluator().await.config(&format!("components.node.http = ['{}']", web.origin));
    let server = site.stdio().await;
    let timer =
        format!("globalThis.fired = new Promise((done) => setTimeout(() => done(fetch('{}')), 1000))", web.origin);
    evaluate(&server, &timer).await.text();
    // Nothing announces that a timer has not fired.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(web.connections(), 0);
    assert_eq!(evaluate(&server, "return (await fired).status").await.text(), "200");
}

#[tokio::test]
async fn each_start_has_its_own_clock_and_random_numbers() {
    let site = with_evaluator().await.config("components.node.keep = false");
    let server = site.stdio().await;
    for code in ["return Math.random()", "return crypto.randomUUID()", "return Date.now()"] {
        let first = evaluate(&server, code).await.text();
        until(code, async || evaluate(&server, code).await.text() != first).await;
    }
}

#[tokio::test]
async fn it_can_write_beside_its_own_files_but_not_change_its_code() {
    let site = with_evaluator().await;
    let change = "const fs = require('fs'); fs.appendFileSync(`${here}/../data/rates.json`, '!');
        fs.writeFileSync(`${here}/new.txt`, 'new'); fs.writeFileSync(`${require('os').homedir()}/.rc`, 'home')";
    evaluate(&*site.stdio().await, change).await.text();
    let server = site.stdio().await;
    let read = "return [`${here}/../data/rates.json`, `${here}/new.txt`, `${process.env.HOME}/.rc`]
        .map((path) => require('fs').readFileSync(path, 'utf8')).join()";
    assert_has(evaluate(&server, read).await.text(), "}\n!,new,home");
    for code in [".toolcell/entry", "package.json"] {
        evaluate(&server, &format!("require('fs').writeFileSync('/toolcell/app/{code}', '')")).await.tool_error();
    }
}

#[tokio::test]
async fn it_can_save_its_state_when_its_input_ends() {
    let site = with_evaluator().await;
    let save =
        "process.stdin.on('end', () => setTimeout(() => require('fs').writeFileSync('saved', 'at the end'), 10))";
    site.run(&["call", "tools", "evaluate", &json!({ "code": save }).to_string()]).await.succeeded();
    assert_eq!(site.read("home/.local/share/toolcell/servers/node/local/home/saved"), "at the end");
}

#[tokio::test]
async fn half_an_emoji_in_a_result_is_replaced() {
    let site = with_evaluator().await;
    let text = evaluate(&*site.stdio().await, r"return '😀 \\ud83d 😀'.slice(0, -1)").await.text();
    assert_eq!(text, "😀 \\ud83d \u{fffd}");
}

#[tokio::test]
async fn a_denied_fetch_is_rejected() {
    let (site, web) = (with_evaluator().await, Upstream::start(|_| ok("")).await);
    let code = format!("return await fetch('{}').catch((error) => error.cause.message)", web.origin);
    assert_has(evaluate(&*site.stdio().await, &code).await.text(), "denied");
}

#[tokio::test]
async fn calls_that_overlap_each_bring_their_allowance() {
    let web = Upstream::start(|_| ok("")).await;
    let site =
        with_evaluator().await.config(&format!("components.node = {{ http = ['{}'], max-requests = 4 }}", web.origin));
    let server = site.stdio().await;
    let requests = |count| format!("for (let sent = 0; sent < {count}; sent++) await fetch('{}')", web.origin);
    let meet = "await new Promise((done) => globalThis.first ? done(first()) : (globalThis.first = done))";
    let code = format!("{meet}; {}", requests(3));
    let (one, other) = tokio::join!(evaluate(&server, &code), evaluate(&server, &code));
    assert_eq!(one.text(), other.text());
    assert_has(evaluate(&server, &requests(5)).await.fault("resource"), "`max-requests`");
}
