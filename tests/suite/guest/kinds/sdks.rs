//! The Python and TypeScript SDKs, from a source file through `toolcell build` to answered calls.

use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Server, Site, assert_has, assert_lacks, repository, run};
use crate::suite::cli::projects::shell;
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::json;

/// Builds the program `everyday`, and checks what is the same in both languages.
async fn serve_everyday(source: &str, clients: &[&str]) -> (Site, Server) {
    let elsewhere = Upstream::start(|_| ok("elsewhere")).await;
    let ungranted = elsewhere.url("/");
    let web = Upstream::start(move |request| match request.uri().path() {
        "/moved" => redirect("/echo"),
        "/away" => redirect(&ungranted),
        _ => ok(format!("{} {}", request.method(), request.body().len())),
    })
    .await;
    let site = Site::with(&[]).config(&format!(
        "keyvalue.path = 'data.sqlite'
         components.everyday = {{ prefix = '', env.GIVEN = 'given', http = ['{}'] }}",
        web.origin
    ));
    let source = repository().join("tests/programs").join(source);
    run(&mut shell(&site, "", &format!("toolcell build '{}'", source.display()))).await.succeeded();
    std::fs::create_dir_all(site.path("data")).unwrap();
    site.run(&["grant", "everyday", "--yes", "--config", "toolcell.toml", "--folder", "/data=data"]).await.succeeded();
    let server = site.stdio().await;
    assert_has(&server.request("server/discover", json!({})).await.result()["instructions"], "> Ask first.");

    let order = json!({ "size": "l", "due": "2026-02-28", "to": { "city": "Oslo" }, "label": "AP8=" });
    assert_eq!(server.call("postpone", json!({ "order": order })).await.structured()["due"], "2026-03-01");
    assert_has(server.call("postpone", json!({ "order": order, "days": 0 })).await.tool_error(), "`days`");
    let waiting = json!({ "name": "wait", "_meta": { "io.modelcontextprotocol/logLevel": "info" } });
    assert_eq!(server.request("tools/call", waiting).await.structured()["result"], json!([1, 200]));
    assert_eq!(server.hear("notifications/message").await["params"]["data"], "woke");

    for client in clients {
        let post = async |path| {
            server.call("post", json!({ "client": client, "url": web.url(path), "body": "x".repeat(200_000) })).await
        };
        assert_eq!([post("/echo").await.text(), post("/moved").await.text()], ["POST 200000", "GET 0"], "{client}");
        let denied = post("/away").await;
        denied.tool_error();
        assert_has(denied, "denied");
    }
    assert_eq!(elsewhere.connections(), 0);

    assert_eq!(server.call("fail", json!({ "how": "x" })).await.result()["content"][0]["data"], "AQ==");
    assert_has(server.call("fail", json!({ "how": "" })).await.tool_error(), "Error: division by zero");
    server.process.logged("division by zero").await;

    let read = async || server.request("resources/read", json!({ "uri": "everyday://home" })).await;
    assert_has(read().await.error(-32602), "no resource");
    let asked = server.call("remember", json!({})).await;
    assert_eq!(answer(&server, "remember", json!({}), &asked, accept(json!({ "city": "Oslo" }))).await.text(), "Oslo");
    assert_has(&read().await.result()["contents"][0]["text"], "Oslo");
    assert_eq!(server.request("resources/list", json!({})).await.result()["resources"][0]["uri"], "everyday://home");

    let prompt =
        server.request("prompts/get", json!({ "name": "greet", "arguments": { "tone": "dry", "times": "2" } })).await;
    assert_eq!(prompt.result()["messages"][1]["content"]["text"], "dry");
    server.request("prompts/get", json!({ "name": "greet", "arguments": { "tone": "loud" } })).await.error(-32602);
    let typed =
        json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": "tone", "value": "w" } });
    assert_eq!(
        server.request("completion/complete", typed).await.result()["completion"]["values"],
        json!(["warm", "wry"])
    );
    (site, server)
}

#[tokio::test]
async fn everyday_python_works_in_a_call() {
    let (_site, server) = serve_everyday("python/everyday.py", &["httpx", "async", "requests", "urllib"]).await;
    assert_eq!(
        server.call("library", json!({})).await.structured()["result"],
        json!(["17:30", "e982a0", "b", "1/2", "given", "6.0.3"])
    );
    assert_eq!(server.call("fail", json!({ "how": "purpose" })).await.tool_error(), "on purpose");
    let tools = server.tools().await;
    let postpone = tools.iter().find(|tool| tool["name"] == "postpone").unwrap();
    let days = json!({ "description": "By how many days.", "type": "integer", "minimum": 1, "default": 1 });
    assert_eq!(
        (&postpone["description"], &postpone["inputSchema"]["properties"]["days"]),
        (&json!("Postpones an order."), &days)
    );
}

#[tokio::test]
async fn everyday_typescript_works_in_a_call() {
    let (site, server) = serve_everyday("typescript/everyday.ts", &["fetch"]).await;
    assert_eq!(
        server.call("library", json!({})).await.structured()["result"],
        json!(["e%u0301", "given", "Grüße-", "w6k="])
    );
    let files = json!({ "listed": ["a", "moved", "a/b"], "end": "é!", "size": 200_001, "isLeft": false });
    assert_eq!(server.call("files", json!({ "name": "c.txt" })).await.structured(), &files);
    assert_eq!(site.read("data/moved").len(), 200_001);
    assert_has(server.call("files", json!({ "name": "../../../toolcell.toml" })).await.tool_error(), "ENOENT");
    server.process.logged("everyday.ts:").await;
    assert_has(server.call("fail", json!({ "how": "refined" })).await.tool_error(), "`how`: not that");
}

#[tokio::test]
async fn a_failed_build_shows_the_authors_own_error_and_keeps_the_last_good_file() {
    let site = Site::with(&[]);
    site.tool("broken", "the last good one");
    for (file, source, says) in [
        ("broken.py", "\u{feff}import toolcell\r\n\r\nprint(absent)\r\n", ["broken.py\", line 3", "NameError"]),
        (
            "broken.py",
            "# /// script\n# dependencies = ['orjson']\n# ///\nimport orjson\norjson.loads('1')\n",
            ["broken.py\", line 5", "`orjson.loads` needs native code of orjson"],
        ),
        ("broken.py", "import os\nKEY = os.environ['KEY']\n", ["broken.py:2", "read it in a function"]),
        ("broken.ts", "import { tool } from 'toolcell';\nlet = = 1;\n", ["broken.ts:2", "Unexpected"]),
        ("broken.ts", "import 'toolcell';\n\nthrow new Error('too early');\n", ["broken.ts:3", "too early"]),
        ("broken.ts", "import net from 'node:net';\nnet.connect(1);\n", ["broken.ts:1", "has no node:net"]),
        ("broken.ts", "import fs from 'node:fs';\nfs.rmSync('a');\n", ["broken.ts:2", "use it in a handler"]),
    ] {
        site.write(file, source);
        let said = run(&mut shell(&site, "", &format!("toolcell build {file}"))).await.failed();
        says.iter().for_each(|part| assert_has(&said, part));
        assert_lacks(said, "wasm backtrace");
        assert_eq!(site.read("tools/broken.wasm"), "the last good one");
    }
    assert_has(site.run(&["build", "broken.ts"]).await.failed(), "Node 22");
    assert_has(site.run(&["build", "tools"]).await.failed(), "toolcell new");
}

#[tokio::test]
async fn projects_of_the_released_templates_still_build() {
    let site = Site::with(&[]);
    for project in ["python-project", "js-project"] {
        let root = repository().display().to_string();
        let copy =
            format!("cp -r '{root}/tests/released/{project}' . && cp -r '{root}/tests/guests/released/wit' {project}");
        run(&mut shell(&site, "", &format!("{copy} && toolcell build {project}"))).await.succeeded();
        assert!(site.path(&format!("tools/{project}.wasm")).metadata().unwrap().len() > 1 << 20);
    }
}

#[tokio::test]
async fn a_python_package_with_hashed_requirements_builds_with_uv() {
    let site = Site::with(&[]);
    site.write("shop/pyproject.toml", "[tool.toolcell]\nentry = 'src/shop/server.py'");
    site.write("shop/requirements.txt", "-r base.txt\r\n");
    site.write("shop/base.txt", "# Pinned.\nsix==1.17.0 \\\n    --hash=sha256:00\n");
    site.write("shop/src/shop/__init__.py", "");
    site.write("shop/src/shop/stock.py", "import six\nVERSION = six.__version__\n");
    let server = "from dataclasses import dataclass\nfrom toolcell import Field, tool\nfrom .stock import VERSION\n\
        @dataclass\nclass Order:\n    count: int = Field(default=2, ge=1)\n\
        @tool\ndef order(order: Order) -> str:\n    return f'{order.count} {VERSION}'\n";
    site.write("shop/src/shop/server.py", server);
    let uv = repository().join("target/programs/python/bin/uv");
    let build = format!("mkdir bin && ln -s '{}' bin && PATH=$PWD/bin:$PATH toolcell build shop", uv.display());
    run(shell(&site, "", &build).env("XDG_CACHE_HOME", site.path("own-cache"))).await.succeeded();
    assert_eq!(site.stdio().await.call("shop_order", json!({ "order": {} })).await.text(), "2 1.17.0");
}

#[tokio::test]
async fn the_sdks_own_tests_pass() {
    let python = "PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=guest-sdk/python target/programs/python/bin/python";
    let node = "node --experimental-strip-types --test tests/programs/typescript/stand-in.test.ts";
    let both = format!("cd '{}' && {python} tests/programs/python/test_sdk.py && {node}", repository().display());
    run(&mut shell(&Site::with(&[]), "", &both)).await.succeeded();
}
