//! toolcell.toml as people write it, rightly and wrongly.

use crate::harness::{Front, Server, Site, assert_has, assert_lacks};
use serde_json::json;

#[tokio::test]
async fn a_mistake_stops_start_up_with_its_place_and_remedy() {
    for (line, says) in [
        ("limits.timeuot = '1s'", "did you mean `timeout`"),
        ("limit = {}", "`limits`"),
        ("limits.timeout = 'soon'", "30s"),
        ("limits.memory = '12 parsecs'", "MiB"),
        ("limits.max-calls = 0", "0"),
        ("components.a.deny = []", "deny"),
        ("components.a.fs = [{ host = '.', hide = ['../a'] }]", "inside the folder"),
        ("components.a.fs = [{ host = '.', guest = 'a' }]", "absolute"),
        ("keyvalue.url = { from-env = 'UNSET' }", "UNSET"),
        ("components.a.http = ['example.test']", "https://"),
        ("components.a.http = ['https://example.test/path']", "path"),
        ("components.a.http = ['https://user@example.test']", "origin"),
        ("components.a.secrets = [{ origin = 'https://a.test', header = 'x', from-file = 'toolcell.toml' }]", "http"),
        (
            "components.a = { http = ['http://a.test'], secrets = [{ origin = 'http://a.test', header = 'x' }] }",
            "https",
        ),
        ("[limits", "]"),
    ] {
        let refusal = Site::with(&[]).config(&format!("# first\n\n{line}\n")).refusal().await;
        assert_has(&refusal, "toolcell.toml:3");
        assert_has(&refusal, says);
    }
    assert_has(Site::with(&[]).config("version = 2\nnovelty = true").refusal().await, "upgrade toolcell");
}

#[tokio::test]
async fn a_bom_crlf_and_any_usual_spelling_just_work() {
    for (memory, timeout, shown) in [("64MB", "1.5s", "64"), ("64 MiB", "2m", "64"), ("0.25 gib", "1 min 30 s", "256")]
    {
        let site = Site::with(&["faulty"])
            .config(&format!("\u{feff}[limits]\r\nmemory = '{memory}'\r\ntimeout = '{timeout}'\r\n"));
        let reply = site.stdio().await.call("faulty_fail", json!({ "how": "memory_bomb" })).await;
        assert_has(reply.fault("memory"), shown);
    }
}

#[tokio::test]
async fn utf_16_is_read_and_any_other_encoding_is_named() {
    let site = Site::with(&["probe"]);
    let text = "\u{feff}components.probe.env.KEY = 'größe 🦀'\r\n";
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        site.write("toolcell.toml", text.encode_utf16().flat_map(unit).collect::<Vec<_>>());
        assert_has(site.stdio().await.call("probe_environment", json!({})).await.text(), "größe 🦀");
    }
    for bytes in [&b"# gr\xf6\xdfe"[..], b"#\0 \0", b"\xff\xfe#\0\x00\xd8"] {
        site.write("toolcell.toml", bytes);
        assert_has(site.refusal().await, "save it as UTF-8");
    }
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let mut site = Site::with(&["faulty"]).config("limits.memory = '11MiB'");
    for (variable, flag, expected) in
        [(None, None, "11"), (Some("12MiB"), None, "12"), (None, Some("--memory=13MiB"), "13")]
    {
        site = variable.into_iter().fold(site, |site, value| site.env("TOOLCELL_MEMORY", value));
        let mut command = site.serve_command();
        command.args(flag);
        let reply =
            Server::start(command, Front::Stdio).await.call("faulty_fail", json!({ "how": "memory_bomb" })).await;
        assert_has(reply.fault("memory"), expected);
    }
}

#[tokio::test]
async fn a_section_for_an_absent_component_gets_a_warning() {
    let site = Site::with(&["echo"]).config("components.ecko.timeout = '1s'");
    let server = site.stdio().await;
    server.process.logged("the config has a section for `ecko`").await;
    server.assert_serves().await;
}

#[tokio::test]
async fn only_the_listed_tools_are_offered() {
    let site = Site::with(&["text"]).config("components.text = { prefix = 't', tools = ['diff'] }");
    let server = site.stdio().await;
    assert_eq!(server.tool_names().await, ["t_diff"]);
    server.call("t_find", json!({ "pattern": "", "text": "" })).await.error(-32602);
}

#[tokio::test]
async fn only_the_listed_prompts_and_resources_are_offered() {
    let site = Site::with(&["notes", "agent"]);
    let server = site.stdio().await;
    let lists = async || {
        let mut all = String::new();
        for list in ["prompts/list", "resources/list", "resources/templates/list"] {
            all += &server.request(list, json!({})).await.to_string();
        }
        ["notes_summarise", "notes://", "ui://agent/show"].map(|entry| all.contains(entry))
    };
    assert_eq!(lists().await, [true; 3]);
    site.write(
        "toolcell.toml",
        "components = { notes = { prompts = [], resources = ['note'] }, agent.resources = [] }",
    );
    crate::harness::until("the edit", async || lists().await == [false, true, false]).await;
    server.request("prompts/get", json!({ "name": "notes_summarise" })).await.error(-32602);
    server.request("resources/read", json!({ "uri": "ui://agent/show" })).await.error(-32602);
}

#[tokio::test]
async fn a_guest_sees_only_the_variables_listed_for_it() {
    let site = Site::with(&["probe", "plain"]).env("OUTER", "passed on").env("PRIVATE", "kept back").config(
        r#"components.probe.env = { A = "literal", B = { from-env = "OUTER" } }
           components.plain.env.C = "for both drafts""#,
    );
    let server = site.stdio().await;
    assert_has(server.call("probe_environment", json!({})).await.text(), r#"[("A", "literal"), ("B", "passed on")] "#);
    assert_eq!(
        server.call("plain_setting", json!({ "key": "C" })).await.text(),
        r#"["for both drafts","for both drafts"]"#
    );
    assert_eq!(server.call("plain_setting", json!({ "key": "PRIVATE" })).await.text(), "[null,null]");
    assert_lacks(server.process.log(), "passed on");
}
