//! Components of WASI 0.3, which run only in a worker. `tests/run` also runs the tests of grants on one.

use crate::harness::{Site, assert_has, guests, program, run, until};
use crate::suite::guest::limits::hostile::Watched;
use serde_json::json;

fn on_stdio() -> Vec<u8> {
    guests::without_export(guests::built("async-server"), "wasi:http/handler@0.3.2")
}

#[tokio::test]
async fn it_is_refused_without_a_worker_even_if_its_code_is_cached() {
    let site = Site::with(&["async-plain"]).cold();
    let refusal = async || site.run(&["list", "tools", "--isolation", "shared"]).await.failed();
    assert_has(refusal().await, "runs only in a confined worker");
    let server = site.stdio().await;
    assert_eq!(server.call("async-plain_nap", json!({ "millis": 1 })).await.text(), "true");
    assert_has(refusal().await, "runs only in a confined worker");
    site.write("toolcell.toml", "components.async-plain.isolation = 'shared'");
    server.process.logged("runs only in a confined worker").await;
    // The log line comes a moment before the change, and until then the worker answers.
    let nap = async || server.call("async-plain_nap", json!({ "millis": 1 })).await;
    until("the refusal", async || nap().await.to_string().contains("set_aside")).await;
    nap().await.error(-32602);
}

#[tokio::test]
async fn a_server_answers_over_its_handler_and_on_stdio() {
    let site = Site::with(&["async-server"]);
    site.tool("lines", on_stdio());
    let server = site.stdio().await;
    for _ in 0..2 {
        assert_eq!(server.call("async-server_greet", json!({ "name": "Ada" })).await.text(), "Ada over HTTP");
        assert_eq!(server.call("lines_greet", json!({ "name": "Ada" })).await.text(), "Ada over stdio");
    }
}

#[tokio::test]
async fn a_command_has_its_streams_and_its_status_and_gets_wasmtimes_answers_about_files() {
    let site =
        Site::with(&[]).config("[components.a]\nkind = 'command'\nfs = [{ host = 'root', guest = '/', write = true }]");
    site.tool("a", on_stdio());
    ["root/a", "root/b"].into_iter().for_each(|file| site.write(file, "text"));
    std::os::unix::fs::symlink("..", site.path("root/up")).unwrap();
    let (server, input) = (site.stdio().await, "é abc".repeat(50_000));
    assert!(server.call("a", json!({ "args": ["upper"], "stdin": input })).await.text() == input.to_ascii_uppercase());
    assert_has(server.call("a", json!({ "args": ["fail"] })).await.tool_error(), "status 1");
    assert_eq!(server.call("a", json!({ "args": ["files"] })).await.result()["content"][0]["text"], "checked");
}

#[tokio::test]
async fn returned_streams_and_futures_are_collected() {
    let site = Site::with(&["async-plain"]).config("[components.async-plain]\nprefix = ''\nmax-output = '1MiB'");
    let server = site.stdio().await;
    assert_eq!(server.tool_names().await, ["count", "later", "nap", "never", "spell", "tell"]);
    assert_has(server.process.log(), "a stream or a future that cannot be read");
    assert_has(server.process.log(), "it takes a stream or a future");
    let counted = server.call("count", json!({ "up-to": 25_000 })).await;
    assert!(counted.structured()["result"] == json!((1..=25_000).collect::<Vec<_>>()));
    assert_eq!(server.call("count", json!({ "up-to": 0 })).await.structured(), &json!({ "result": [] }));
    assert_eq!(server.call("spell", json!({ "text": "abc", "times": 2 })).await.structured()["result"], "YWJjYWJj");
    assert_eq!(server.call("spell", json!({ "text": "", "times": 2 })).await.tool_error(), "there is nothing to spell");
    assert_eq!(server.call("later", json!({ "text": "soon" })).await.text(), "soon");
    let told = json!({ "lines": ["a", "b"], "outcome": { "tag": "err", "val": "late" } });
    assert_eq!(server.call("tell", json!({})).await.structured(), &told);
    server.call("count", json!({ "up-to": u32::MAX })).await.fault("output");
    server.call("spell", json!({ "text": "x".repeat(9999), "times": u32::MAX })).await.fault("output");
}

#[tokio::test]
async fn an_act_provider_lists_its_own_tools_and_each_part_arrives() {
    let site = Site::with(&["async-probe"]).config("[components.async-probe]\nprefix = ''\nmax-output = '1MiB'");
    let server = site.stdio().await;
    let tools = server.tools().await;
    let read = tools.iter().find(|tool| tool["name"] == "read").unwrap();
    assert_eq!((&read["description"], &read["annotations"]), (&json!("Tries"), &json!({ "readOnlyHint": true })));
    let value = json!({ "a": [1, -2, 1.5, null, true, "é", u64::MAX, {}, []], "bytes": { "$bytes": "AAH/" } });
    assert_eq!(server.call("mirror", value.clone()).await.structured(), &value);
    let numbers = server.call("mirror", json!({ "whole": 3.0, "floats": [2, -0.5, null, u64::MAX] })).await;
    assert_eq!(numbers.structured(), &json!({ "whole": 3, "floats": [2.0, -0.5, null, u64::MAX] }));
    let blob = json!({ "uri": "act:part/2", "mimeType": "application/pdf", "blob": "ZGF0YQ==" });
    let content = json!([
        { "type": "text", "text": "data" },
        { "type": "image", "data": "ZGF0YQ==", "mimeType": "image/png" },
        { "type": "resource", "resource": blob },
        { "type": "text", "text": "enough" },
    ]);
    let parts = server.call("parts", json!({})).await;
    assert_eq!((&parts.result()["content"], &parts.result()["isError"]), (&content, &json!(true)));
    server.call("parts", json!({ "endless": true })).await.fault("output");
}

#[tokio::test]
async fn tasks_streams_and_waits_are_bounded() {
    let site = Site::with(&["echo", "async-probe", "async-plain"])
        .config("components.hasty.timeout = '300ms'\ncomponents.async-plain.timeout = '300ms'");
    site.tool("hasty", guests::built("async-probe"));
    let server = Watched::start(&site).await;
    let abuse = async |name: &str, how| server.call(&format!("{name}_abuse"), json!({ "how": how })).await;
    for how in ["streams", "futures", "printers", "timers", "headers"] {
        abuse("async-probe", how).await.fault("resource");
    }
    for how in ["print-nothing", "yield", "sleep"] {
        abuse("hasty", how).await.fault("timeout");
    }
    // Either limit may come first. Neither is to cost the component its worker.
    let cancelling = abuse("hasty", "cancelled-requests").await;
    assert!(["timeout", "resource"].iter().any(|kind| cancelling.0["error"]["data"]["kind"] == *kind), "{cancelling}");
    abuse("async-probe", "print").await.fault("output");
    assert_has(abuse("async-probe", "long-header").await.tool_error(), "SizeExceeded");
    assert_eq!(abuse("async-probe", "random").await.text(), (1 << 20).to_string());
    server.call("async-plain_never", json!({})).await.fault("timeout");
    assert_eq!(server.call("async-probe_stdin", json!({})).await.text(), "");
    assert_eq!(server.call("async-probe_environment", json!({})).await.text(), "[]");
}

/// jco's default engine cannot build its own template for 0.3, so this takes its other one.
#[tokio::test]
async fn a_command_from_jcos_template_answers() {
    let site = Site::with(&[]);
    let jco = async |line: &str| run(program("jco").args(line.split(' ')).current_dir(site.path(""))).await.succeeded();
    jco("scaffold project --wit builtin:wasi-command --target nodejs").await;
    let source = r#"
        import { getArguments } from "wasi:cli/environment@0.3.0";
        import { writeViaStream } from "wasi:cli/stdout@0.3.0";
        const bytes = () => Uint8Array.from(`hello ${getArguments()[1]}`, (letter) => letter.charCodeAt(0));
        export const run = { run: async () => void (await writeViaStream([bytes()]).read()) };"#;
    site.write("project/src/component.ts", source);
    jco("componentize project/src/component.ts --backend qjs --wit project/wit -n wasi:cli/command@0.3.0 -o tools/hello.wasm").await;
    assert_eq!(site.stdio().await.call("hello", json!({ "args": ["Ada"] })).await.text(), "hello Ada");
}
