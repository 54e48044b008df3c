//! Code gives in a cell what it gives under CPython, or fails and says why.

use super::{evaluate, run_script, with_checked_server};
use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Site, assert_has, assert_lacks, program, repository, run, services};
use crate::suite::guest::capabilities::outbound::Intranet;
use crate::suite::guest::capabilities::questions::{accept, answer};
use crate::suite::node::runtime::{gzipped, site_of_corpus};
use serde_json::json;

#[tokio::test]
async fn each_check_of_threads_http_files_and_native_packages_passes() {
    let web = Upstream::start(|request| match request.uri().path() {
        "/gzip" => gzipped("unpacked"),
        "/redirect" => redirect("/echo"),
        _ => {
            let mark = request.headers().get("x-mark").map_or("", |mark| mark.to_str().unwrap());
            ok(format!("{} {mark} {}", request.method(), String::from_utf8_lossy(request.body())))
        }
    });
    let (web, silent) = (web.await, Upstream::raw(b"", false).await);
    let cut = Upstream::raw(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nless", true).await;
    let passing_on =
        format!("client_body_buffer_size 1m; proxy_buffering off; location / {{ proxy_pass {}; }}", web.origin);
    let intranet = Intranet::start(&passing_on).await;
    let (origin, silent, cut) = (&intranet.origin, &silent.origin, &cut.origin);
    let closed = format!("http://{}", services::free_address());
    let site = with_checked_server().await.env("RES_OPTIONS", "attempts:0").config(&format!(
        "{}[components.python]
         env = {{ SITE = '{origin}', SILENT = '{silent}', CUT = '{cut}', CLOSED = '{closed}' }}
         http = ['{origin}', '{silent}', '{cut}', '{closed}']",
        intranet.section()
    ));
    let server = site.stdio().await;
    let checks = server.call("python_checks", json!({})).await.structured()["result"].as_array().unwrap().clone();
    assert!(checks.len() > 30, "{checks:?}");
    for name in checks {
        assert_eq!(server.call("python_check", json!({ "name": name })).await.text(), "passed", "{name}");
    }
}

#[tokio::test]
async fn each_program_of_the_corpus_prints_what_it_prints_under_cpython() {
    let web = site_of_corpus().await;
    let site = Site::with(&[]).config(&format!(
        "[components.evaluate]
         env.TZ = 'Europe/Berlin'
         http = ['{}']
         fs = [{{ host = 'for-cell', guest = '/folder', write = true }}]",
        web.origin
    ));
    let (programs, sources) = (repository().join("target/programs"), repository().join("tests/programs/python"));
    let (programs, tool) = (programs.display(), sources.join("evaluate.py"));
    let script = format!(
        "toolcell build {tool:?}; PATH=$PATH:{programs}/python/bin; uv venv -q --python {programs}/cpython/bin/python
         uv export -q --script {tool:?} --python .venv --no-hashes | uv pip install -q --compile-bytecode -r -"
    );
    run_script(&site, &script).await.succeeded();
    std::fs::create_dir(site.path("for-cell")).unwrap();
    let cell = site.stdio().await;

    let mut differences = Vec::new();
    let corpus = std::fs::read_to_string(sources.join("alike.txt")).unwrap();
    for (number, source) in corpus.split("\n\n").enumerate().skip(1) {
        let code = format!("site = '{}'\n{source}", web.origin);
        let in_folder = format!("import os; os.mkdir('/folder/{number}'); os.chdir('/folder/{number}')\n{code}");
        let ours = cell.call("evaluate_evaluate", json!({ "code": in_folder })).await.text();
        let (folder, mut python) =
            (site.path(&format!("for-cpython/{number}")), program(site.path(".venv/bin/python")));
        std::fs::create_dir_all(&folder).unwrap();
        python.arg("-B").arg(&tool).arg(code).current_dir(folder).env("TZ", "Europe/Berlin").env("LC_ALL", "C.UTF-8");
        let theirs = run(python.env("PYTHONPATH", repository().join("guest-sdk/python"))).await.succeeded();
        if ours != theirs || theirs.is_empty() || theirs.contains("raised") {
            differences.push(format!("{source}\n--- in a cell:\n{ours}--- under CPython:\n{theirs}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn a_dependency_keeps_nothing_from_the_build() {
    let site = with_checked_server().await;
    let look = "import builds_on_it, reads_file, reads_settings, reads_variable
result = builds_on_it.LABEL, reads_settings.SIZE, reads_file.HAS_SETTINGS, reads_variable.SET_BY_THE_SERVER";
    let server = site.stdio().await;
    assert_eq!(evaluate(&server, look).await, "('mode unset', 1, False, 'before its imports')");
    evaluate(&server, "open('.shoprc', 'w').close()").await;

    let site = site.config("components.python = { keep = false, env = { MODE = 'dry', SHOP_SIZE = '7' } }");
    let server = site.stdio().await;
    assert_eq!(evaluate(&server, look).await, "('mode dry', 7, True, 'before its imports')");
    for (module, value) in [
        ("reads_clock", "STARTED"),
        ("draws_numbers", "TOKEN"),
        ("keeps_a_generator", "generator.random()"),
        ("numpy.random", "rand()"),
        ("random", "random()"),
    ] {
        let code = format!("import {module}; result = 'gives', {module}.{value}");
        let first = evaluate(&server, &code).await;
        assert_has(&first, "('gives'");
        assert_ne!(first, evaluate(&server, &code).await, "{module}");
    }
}

#[tokio::test]
async fn what_no_cell_can_do_fails_when_it_is_used() {
    let site = with_checked_server().await.config("components.python.http = ['http://localhost:1']");
    let server = site.stdio().await;
    let rsa = "from cryptography.hazmat.primitives.asymmetric import rsa; rsa.generate_private_key(65537, 2048)";
    for (code, says) in [
        ("import pandas; print('imported'); pandas.DataFrame()", "`pandas.DataFrame` needs native code of pandas"),
        ("import tiktoken; print('imported'); tiktoken.get_encoding('')", "`tiktoken.get_encoding` needs"),
        ("import ctypes; ctypes.CDLL('libc')", "a part of Python that a cell lacks"),
        (rsa, "native code of cryptography"),
        ("from concurrent.futures import ProcessPoolExecutor as Pool; Pool()", "cannot start a process"),
        ("import fcntl; fcntl.ioctl(1, 0)", "only `flock` and `lockf`"),
        ("import subprocess; subprocess.run(['git'])", "cannot start a process"),
        ("import socket; socket.create_connection(('localhost', 1))", "no raw sockets"),
        ("import anyio; anyio.run(anyio.connect_tcp, 'localhost', 1)", "no raw sockets"),
        ("import socket; socket.create_server(('', 0))", "cannot listen"),
        ("import socket; socket.gethostbyname('ungranted.test')", "ungranted.test is not granted"),
        ("open('/toolcell/app/json.py', 'w')", "Error"),
    ] {
        assert_has(evaluate(&server, code).await, says);
    }
    server.process.logged(r#"http = ["https://ungranted.test"]"#).await;
    // Code that can do without a package is told that it is not there.
    let optional = "open('/tmp/uses.py', 'w').write('try:\\n import orjson\\nexcept ImportError:\\n orjson = None')
import sys; sys.path.append('/tmp'); import uses; result = uses.orjson";
    assert_eq!(evaluate(&server, optional).await, "None");
}

#[tokio::test]
async fn a_tool_on_a_thread_can_ask_the_user() {
    let site = with_checked_server().await;
    let (server, tool) = (site.stdio().await, "python_ask_from_a_thread");
    let asked = server.call(tool, json!({})).await;
    assert_eq!(answer(&server, tool, json!({}), &asked, accept(json!({ "name": "Ada" }))).await.text(), "Ada");
}

#[tokio::test]
async fn a_tool_of_the_sdk_takes_a_model_and_solves_with_numpy() {
    let site = Site::with(&[]);
    let source = repository().join("tests/programs/python/solver.py");
    let script = format!("toolcell build '{}' && toolcell inspect tools/solver.wasm", source.display());
    assert_has(run_script(&site, &script).await.succeeded(), "version 4.5.6");
    let server = site.stdio().await;
    let solve = async |matrix, right| {
        server.call("solver_solve", json!({ "system": { "matrix": matrix, "right": right } })).await
    };
    assert_eq!(solve(json!([[3, 1], [1, 2]]), json!([9, 8])).await.structured()["result"], json!([2.0, 3.0]));
    assert_has(solve(json!([[1, 1], [1, 1]]), json!([1, 2])).await.tool_error(), "Singular matrix");
    assert_has(solve(json!([[1]]), json!([])).await.tool_error(), "one value for each row");
    let draw = async || server.call("solver_draw", json!({})).await.text();
    assert_ne!(draw().await, draw().await);
    let listed = json!(server.tools().await);
    assert_has(&listed, r#""readOnlyHint":true"#);
    assert_lacks(&listed, "$ref");
}
