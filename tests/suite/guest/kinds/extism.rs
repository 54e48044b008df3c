//! Extism plug-ins, with each of hyper-mcp's interfaces.

use crate::harness::upstream::{Upstream, ok, redirect};
use crate::harness::{Client, Site, assert_has, assert_lacks, guests};
use crate::suite::guest::limits::hostile::Watched;
use serde_json::json;
use std::sync::LazyLock;

static PLUGIN: LazyLock<Vec<u8>> = LazyLock::new(plugin);

/// The standard library of `wasm32-wasip2` has imports that no core module can have. The plug-in reaches two of them,
/// for a seed and for its environment, so each becomes a function that answers with zeros.
fn plugin() -> Vec<u8> {
    let text = wasmprinter::print_bytes(guests::built("plugin")).unwrap();
    let is_reached =
        |line: &&str| ["insecure-seed", "get-environment"].iter().any(|it| line.contains(&format!(r#""{it}" (func "#)));
    let (imports, rest): (Vec<_>, Vec<_>) = text.trim_end().strip_suffix(')').unwrap().lines().partition(is_reached);
    let define = |import: &&str| {
        let head = &import[import.find("(func ").unwrap()..import.len() - 2];
        format!("{head} (i64.store (local.get 0) (i64.const 0)))")
    };
    guests::assemble(&format!("{}\n{})", rest.join("\n"), imports.iter().map(define).collect::<String>()))
}

/// `first` has `describe` and `call`, and `second` has `list_tools` and its kin. Both have the settings in `config`.
fn site(config: &str) -> Site {
    let site = Site::with(&["echo"]).config(&format!("[components.first]\n{config}\n[components.second]\n{config}"));
    site.tool("first", &*PLUGIN);
    site.tool("second", guests::without_export(PLUGIN.clone(), "describe"));
    site
}

#[tokio::test]
async fn tools_answer_with_their_config_and_fail_with_their_own_words() {
    let site =
        site("env.KEY = 'value'\nmax-output = '1MiB'\nmemory = '32MiB'\nfs = [{ host = 'data', guest = '/data' }]");
    site.write("data/file", "");
    let server = Watched::start(&site).await;
    for name in ["first", "second"] {
        let call = async |tool: &str, arguments| server.call(&format!("{name}_{tool}"), arguments).await;
        assert_eq!(call("echo", json!({ "text": "é\"\n", "times": 1001 })).await.text(), "é\"\n".repeat(1001));
        assert_eq!(call("config", json!({ "text": "KEY" })).await.text(), r#"Some("value")"#);
        assert_eq!(call("config", json!({ "text": "HOME" })).await.text(), "None");
        assert_eq!(call("roots", json!({})).await.text(), r#"{"roots":[{"uri":"file:///data"}]}"#);
        assert_has(call("ask", json!({})).await.text(), "decline");
        assert_has(call("fail", json!({})).await.tool_error(), "it went wrong");
        call("echo", json!({ "text": "x", "times": 2 << 20 })).await.fault("output");
        call("hoard", json!({})).await.fault("memory");
    }
}

#[tokio::test]
async fn the_second_interface_has_prompts_resources_and_notices() {
    let site = site("");
    let server = site.stdio().await;
    let prompt = server.request("prompts/get", json!({ "name": "second_greet", "arguments": { "name": "Ada" } })).await;
    assert_eq!(prompt.result()["messages"][0]["content"]["text"], "Ada");
    let (reference, argument) =
        (json!({ "type": "ref/prompt", "name": "second_greet" }), json!({ "name": "name", "value": "" }));
    let completed = server.request("completion/complete", json!({ "ref": reference, "argument": argument })).await;
    assert_eq!(completed.result()["completion"]["values"], json!(["prompt"]));
    let read = server.request("resources/read", json!({ "uri": "plugin://note" })).await;
    assert_eq!(read.result()["contents"][0]["text"], "noted");

    let meta = json!({ "progressToken": "mine", "io.modelcontextprotocol/logLevel": "info" });
    let params = json!({ "name": "second_notify", "arguments": { "text": "careful" }, "_meta": meta });
    assert_eq!(server.request("tools/call", params).await.text(), "told");
    assert_eq!(server.hear("notifications/message").await["params"]["data"], "careful");
    assert_eq!(server.hear("notifications/progress").await["params"]["progressToken"], "mine");
}

#[tokio::test]
async fn variables_last_as_long_as_the_instance_or_else_as_the_store() {
    for (config, expected) in
        [("", "1 2 1 2"), ("keep = false", "1 1 1 1"), ("keep = false\nkeyvalue = true", "1 2 3 4")]
    {
        let (site, mut counts) = (site(config), Vec::new());
        for _ in 0..2 {
            let server = site.stdio().await;
            counts.push(server.call("second_count", json!({})).await.text());
            server.call("second_fail", json!({})).await.tool_error();
            counts.push(server.call("second_count", json!({})).await.text());
        }
        assert_eq!(counts.join(" "), expected, "{config}");
    }
}

#[tokio::test]
async fn anonymous_callers_from_elsewhere_share_no_instance() {
    let site = site("").config("http.allowed-hosts = ['127.0.0.1', 'tools.example']");
    let server = site.http().await;
    let count = async |client: &Client| client.call("second_count", json!({})).await.text();
    let other = server.connect();
    assert_eq!([count(&server).await, count(&other).await], ["1", "1"]);
    for client in [&*server, &other] {
        client.speak("2025-11-25").await;
        assert_eq!([count(client).await, count(client).await], ["1", "2"]);
    }
}

#[tokio::test]
async fn inspect_names_the_grants_that_a_plugin_may_need() {
    let report = site("").run(&["inspect", "tools/first.wasm"]).await.succeeded();
    ["# http = [", "# env = {"].iter().for_each(|line| assert_has(&report, line));
}

#[tokio::test]
async fn http_reaches_only_granted_origins_and_so_does_a_redirect() {
    let denied = Upstream::start(|_| ok("")).await;
    let other = Upstream::start(|request| ok(format!("{:?}", request.headers().get("authorization")))).await;
    let (to_denied, to_other) = (denied.url("/"), other.url("/"));
    let web = Upstream::start(move |request| match request.uri().path() {
        "/denied" => redirect(&to_denied),
        "/other" => redirect(&to_other),
        "/again" => redirect("/again"),
        _ => ok(format!("{} {:?}", request.method(), request.body())),
    });
    let web = web.await;
    let site = site(&format!("http = {:?}", [&web.origin, &other.origin]));
    let server = site.stdio().await;
    let fetch = async |url: String| server.call("first_fetch", json!({ "text": url })).await;
    let posted = server.call("second_fetch", json!({ "text": web.url("/"), "body": "sent" })).await;
    assert_eq!(posted.text(), r#"200 Some("12") POST b"sent""#);
    assert_eq!(fetch(web.url("/other")).await.text(), r#"200 Some("4") None"#);
    assert_has(fetch(web.url("/again")).await.tool_error(), "too many redirects");
    for url in [denied.url("/?key=secret"), web.url("/denied")] {
        let refusal = fetch(url).await.tool_error();
        assert_has(&refusal, "toolcell denied");
        assert_lacks(refusal, "secret");
    }
    assert_eq!(denied.connections(), 0);
}
