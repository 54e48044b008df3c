//! Published servers at pinned versions, with no line of theirs changed.

use super::run_script;
use crate::harness::{Site, assert_has, assert_lacks, repository, services, until};
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::{Value, json};

const OFFICIAL: &str = "@modelcontextprotocol/server";
const VERSION: &str = "2026.8.31";

#[tokio::test]
async fn the_blocks_of_the_readme_run_as_written_and_in_order() {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    assert_lacks(&readme, " > toolcell.toml");
    let (site, mut script) = (Site::with(&[]), String::from("set -e\n"));
    // The block under "Install" builds toolcell and runs this very test.
    for block in readme.split("\n## Install").next().unwrap().split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => script += lines,
            (_, source) => site.write(source.lines().next().unwrap().strip_prefix("# ").unwrap(), source),
        }
    }
    let script = (script.replace("server-filesystem", &format!("server-filesystem@{VERSION}")))
        .replace("@esbuild/wasi-preview1", "@esbuild/wasi-preview1@0.27.2")
        .replace("127.0.0.1:8080", &services::free_address().to_string());
    std::fs::remove_file(site.path("toolcell.toml")).unwrap();
    std::fs::remove_dir(site.path("tools")).unwrap();
    let printed = run_script(&site, &script).await.succeeded();
    let of_server = ["Wrote .vscode/mcp.json", "Denied", "Buy milk.", "read_text_file  error", "read_text_file  ok"];
    let of_others = ["let sum=3;", "Hello, Ada!", "ready", "esbuild", "filesystem_read_text_file", "greeter_greet"];
    of_server
        .iter()
        .chain(&of_others)
        .try_fold(&*printed, |rest, step| Some(rest.split_once(step)?.1))
        .expect(&printed);

    let server = site.stdio().await;
    let read = async |path: Value| server.call("filesystem_read_text_file", json!({ "path": path })).await;
    read(json!("/notes/todo.txt")).await.tool_error();
    site.run(&["grant", "filesystem", "--folder", "/notes=notes", "--config", "toolcell.toml"]).await.succeeded();
    until("the grant", async || read(json!("/notes/todo.txt")).await.to_string().contains("Buy milk.")).await;
    server.call("filesystem_write_file", json!({ "path": "/notes/todo.txt", "content": "" })).await.tool_error();
    read(json!(site.path("toolcell.toml"))).await.tool_error();

    // The server looks for a file before it writes one, and both tries make one denial.
    let grant = "{ host = 'notes', guest = '/notes', write = true, hide = ['todo.txt'] }";
    site.write("toolcell.toml", format!("components.filesystem.fs = [{grant}]"));
    let server = site.stdio().await;
    let refusal = server.call("filesystem_write_file", json!({ "path": "/notes/todo.txt", "content": "" })).await;
    assert_eq!(refusal.tool_error().matches("which is hidden").count(), 1, "{refusal}");
}

#[tokio::test]
async fn the_lock_file_records_the_package_and_an_update_keeps_the_data() {
    let site = Site::with(&["echo"]);
    let add = format!("toolcell add npm:{OFFICIAL}-memory@{VERSION} --yes");
    let script = format!("export TOOLCELL_CONFIG=toolcell.toml; toolcell lock tools --yes; {add}");
    run_script(&site, &script).await.succeeded();
    let lock: Value = serde_json::from_str(&site.read("toolcell.lock")).unwrap();
    let package = &lock["components"]["memory"]["package"];
    assert_eq!([&package["name"], &package["version"]], [&json!(format!("{OFFICIAL}-memory")), &json!(VERSION)]);
    assert_has(&package["integrity"], "sha512-");

    let entity = json!({ "name": "Ada", "entityType": "person", "observations": [] });
    site.stdio().await.call("memory_create_entities", json!({ "entities": [entity] })).await.text();
    // An update to the latest would not be pinned. This makes the same version look new.
    let script = "printf '\\0\\2\\1x' >> tools/memory.wasm; toolcell update --config toolcell.toml --yes";
    run_script(&site, script).await.succeeded();
    assert_has(site.stdio().await.call("memory_read_graph", json!({})).await.text(), "Ada");
}

#[tokio::test]
async fn a_clients_config_is_imported_and_everything_passes_each_feature_through() {
    let site = Site::with(&[]);
    let site =
        ["API_KEY", "EVERYTHING_KEY", "URL"].iter().fold(site, |site, name| site.env(name, "set by the operator"));
    let servers = json!({
        "everything": {
            "command": "npx",
            "args": ["-y", format!("{OFFICIAL}-everything@{VERSION}"), "stdio"],
            "env": { "REGION": "north", "API_KEY": "sesame", "KEY": "another", "URL": "sql://host;password=sesame" },
        },
        "keyed": { "command": "docker", "env": { "KEY": "${KEY}" } },
        "boxed": { "command": "docker", "args": ["run", "boxed"] },
        "remote": { "url": "https://example.invalid/mcp" },
    });
    site.write("client.json", format!("\u{feff}// My servers.\r\n{}", json!({ "mcpServers": servers })));
    let printed = run_script(&site, "toolcell import client.json --config toolcell.toml").await.succeeded();
    ["`boxed`: it is started with `docker`", "`remote`: it is a remote", "Set API_KEY", "Set EVERYTHING_KEY"]
        .iter()
        .for_each(|part| assert_has(&printed, part));
    assert_lacks(site.read("toolcell.toml") + &printed, "sesame");

    site.write("toolcell.toml", site.read("toolcell.toml").replace("args =", "sampling = true\nargs ="));
    let server = site.stdio().await;
    let call = async |tool: &str, arguments| server.call(&format!("everything_{tool}"), arguments).await;
    assert_has(call("get-env", json!({})).await.text(), "north");
    assert_has(call("get-tiny-image", json!({})).await, "image/png");
    assert_has(call("get-structured-content", json!({ "location": "Chicago" })).await.structured(), "humidity");
    let long = json!({ "duration": 0.2, "steps": 2 });
    server.reply_to(&server.running("everything_trigger-long-running-operation", long).await).await.text();

    let prompt = json!({ "name": "everything_args-prompt", "arguments": { "city": "Oslo" } });
    assert_has(server.request("prompts/get", prompt).await.result(), "Oslo");
    let reference = json!({ "type": "ref/prompt", "name": "everything_completable-prompt" });
    let completion = json!({ "ref": reference, "argument": { "name": "department", "value": "E" } });
    assert_has(server.request("completion/complete", completion).await.result(), "Engineering");
    let uri = json!({ "uri": "demo://resource/dynamic/text/3" });
    assert_has(server.request("resources/read", uri.clone()).await.result(), "Resource 3");

    let asked = call("trigger-elicitation-request", json!({})).await;
    let tool = "everything_trigger-elicitation-request";
    assert_has(answer(&server, tool, json!({}), &asked, accept(json!({ "name": "Ada" }))).await.text(), "Ada");
    let (tool, arguments) = ("everything_trigger-sampling-request", json!({ "prompt": "Capital?" }));
    let sampled = json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "Paris" } });
    let asked = server.call(tool, arguments.clone()).await;
    assert_has(answer(&server, tool, arguments, &asked, sampled).await.text(), "Paris");

    server.speak("2025-11-25").await;
    server.request("logging/setLevel", json!({ "level": "debug" })).await.result();
    server.request("resources/subscribe", uri).await.result();
    call("toggle-simulated-logging", json!({})).await.text();
    server.hear("notifications/message").await;
    call("toggle-subscriber-updates", json!({})).await.text();
    assert_has(server.hear("notifications/resources/updated").await, "dynamic/text/3");
    call("gzip-file-as-resource", json!({ "name": "new.gz", "data": "data:text/plain,packed" })).await.result();
    server.hear("notifications/resources/list_changed").await;
    assert_has(server.request("resources/list", json!({})).await.result(), "new.gz");
}
