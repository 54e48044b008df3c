//! `list`, `call`, `inspect`, `connect` and the small commands, on local files.

use crate::harness::{Front, Server, Site, assert_has, assert_lacks, guests, program, repository, run};
use serde_json::{Value, json};

fn parsed(text: String) -> Value {
    serde_json::from_str(&text).unwrap()
}

#[tokio::test]
async fn call_puts_the_result_on_stdout_and_the_rest_on_stderr() {
    let site = Site::with(&["faulty"]);
    let call =
        async |how: &str| site.run(&["call", "tools/faulty.wasm", "fail", &json!({ "how": how }).to_string()]).await;
    let printed = call("print").await;
    assert_has(&printed.stderr, "started");
    assert_has(&printed.stderr, "forged");
    assert_lacks(&printed.stderr, "\x1b");
    assert_eq!(printed.succeeded(), "Nothing went wrong.\n");
    assert_has(call("error").await.failed(), "this is an ordinary error");
    let panicked = call("panic").await.failed();
    assert_has(&panicked, "as you wished");
    assert_has(&panicked, "core::panicking::panic_fmt");
}

#[tokio::test]
async fn call_explains_wrong_usage() {
    let site = Site::with(&["echo"]);
    for (arguments, says) in [
        (["tools", "echo", "{text}"], "JSON"),
        (["tools", "echo", "[]"], "object"),
        (["tools", "ecko", "{}"], "did you mean `echo`"),
        (["tools", "echo", "{}"], "text"),
        (["absent.wasm", "echo", "{}"], "absent.wasm"),
    ] {
        assert_has(run(site.toolcell(&["call"]).args(arguments)).await.failed(), says);
    }
}

#[tokio::test]
async fn json_output_is_the_protocols_own() {
    let site = Site::with(&["echo"]);
    assert_eq!(parsed(site.run(&["list", "tools", "--json"]).await.succeeded())["tools"][0]["name"], "echo_echo");
    let result = site.run(&["call", "tools", "echo", r#"{"text":"a"}"#, "--json"]).await.succeeded();
    assert_eq!(parsed(result)["content"][0]["text"], "a");
}

#[tokio::test]
async fn inspect_shows_what_a_component_offers_and_may_need() {
    let site = Site::with(&["fetch"]);
    let report = site.run(&["inspect", "tools/fetch.wasm"]).await.succeeded();
    for part in ["sha256:", "Fetches a URL", "url: string", "imported, not granted", "[components.fetch]"] {
        assert_has(&report, part);
    }
    let block = &report[report.find("[components.fetch]").unwrap()..];
    site.write("toolcell.toml", block);
    site.run(&["inspect", "tools/fetch.wasm", "--config", "toolcell.toml"]).await.succeeded();

    let input = json!({ "type": "object", "properties": { "a": { "$ref": "#/$defs/a" } }, "$defs": { "a": {} } });
    site.tool("odd", guests::puppet(json!({ "tools": [{ "input": input, "description": "\u{1b}[2J\u{202e}" }] })));
    let report = site.run(&["inspect", "tools/odd.wasm"]).await.succeeded();
    assert_has(&report, "$ref");
    assert!(!report.contains(['\u{1b}', '\u{202e}']));
    assert_has(&parsed(site.run(&["inspect", "tools/odd.wasm", "--json"]).await.succeeded())["digest"], "sha256:");
}

#[tokio::test]
async fn what_connect_prints_starts_a_server_from_anywhere() {
    let site = Site::with(&["echo"]);
    for (client, key) in [("claude-desktop", "mcpServers"), ("vscode", "servers"), ("cursor", "mcpServers")] {
        let printed = parsed(site.run(&["connect", client, "tools", "--config", "toolcell.toml"]).await.succeeded());
        let entry = &printed[key]["toolcell"];
        let mut command = program(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        command.current_dir("/").env("XDG_CACHE_HOME", site.path("cache")).env("HOME", site.path("home"));
        Server::start(command, Front::Stdio).await.assert_serves().await;
    }
    assert_has(site.run(&["connect", "claude-code", "tools"]).await.succeeded(), "claude mcp add toolcell -- /");
}

#[tokio::test]
async fn a_commands_tool_has_the_name_of_its_component_everywhere() {
    let site = Site::with(&[]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.write("hello.wasm", guests::assemble(r#"(module (memory (export "memory") 1) (func (export "_start")))"#));
    assert_has(site.run(&["add", "hello.wasm"]).await.succeeded(), "Tools\n  hello\n");
    assert_has(site.run(&["lock", "tools", "--yes"]).await.succeeded(), "+ tool hello\n");
    site.run(&["call", "tools", "hello"]).await.succeeded();
    assert_has(site.run(&["logs"]).await.succeeded(), "  hello  ok");
}

#[tokio::test]
async fn the_schema_accepts_real_configs_and_refuses_a_misspelt_key() {
    let schema = jsonschema::validator_for(&parsed(Site::with(&[]).run(&["schema"]).await.succeeded())).unwrap();
    for file in ["examples/toolcell.toml", "target/fixtures/toolcell.toml"] {
        schema.validate(&toml::from_str(&std::fs::read_to_string(repository().join(file)).unwrap()).unwrap()).unwrap();
    }
    assert!(!schema.is_valid(&json!({ "limits": { "timeuot": "1s" } })));
}

#[tokio::test]
async fn help_version_and_completions_are_there() {
    let site = Site::with(&[]);
    assert_eq!(site.run(&["--version"]).await.succeeded(), format!("toolcell {}\n", env!("CARGO_PKG_VERSION")));
    assert_has(site.run(&["serve", "--help"]).await.succeeded(), "--max-queue");
    for command in "list call inspect new build add import update push grant revoke logs remove lock connect".split(' ')
    {
        let help = site.run(&[command, "--help"]).await.succeeded();
        assert!(help.contains(&format!("  toolcell {command} ")) && help.lines().count() <= 32, "{help}");
    }
    site.run(&["lock", "tools", "--config", "toolcell.toml", "--yes", "--max-queue", "1"]).await.succeeded();
    site.write("completions", site.run(&["completions", "bash"]).await.succeeded());
    let script = "source completions; complete -p toolcell";
    assert_has(run(program("bash").args(["-c", script]).current_dir(site.path(""))).await.succeeded(), "toolcell");
}
