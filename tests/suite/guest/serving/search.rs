//! `serve --search`: `toolcell_search` and `toolcell_call`.

use super::callers::{both, with_two_callers};
use crate::harness::{Client, FRONTS, Site, assert_has, assert_lacks, guests, program, repository, run, until};
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::{Value, json};

fn searching(site: Site) -> Site {
    site.env("TOOLCELL_SEARCH", true)
}

async fn found(client: &Client, query: &str) -> Vec<String> {
    let reply = client.call("toolcell_search", json!({ "query": query })).await;
    reply.structured()["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

fn through(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

#[tokio::test]
async fn among_a_thousand_tools_nine_tasks_in_ten_find_theirs() {
    let mut python = program(repository().join("target/programs/python/bin/python"));
    let config = run(python.arg(repository().join("tests/clients/aws_tools.py"))).await.succeeded();
    let site = searching(Site::with(&[])).config(&config);
    let command = guests::assemble(r#"(module (memory (export "memory") 1) (func (export "_start")))"#);
    let sections = config.lines().filter_map(|line| line.strip_prefix("[components.")?.split('.').next());
    sections.clone().collect::<std::collections::BTreeSet<_>>().iter().for_each(|name| site.tool(name, &command));
    let server = site.stdio().await;
    let list = server.request("tools/list", json!({})).await.to_string();
    assert!(sections.clone().count() >= 1000 && list.len() < 2000, "{list}");
    assert_has(&list, &format!("has {} tools", sections.count()));

    println!("the list has {} bytes", list.len());
    for (file, percent) in [(include_str!("search_tasks.txt"), 90), (include_str!("search_tasks_held_out.txt"), 80)] {
        let tasks: Vec<_> = file.lines().filter(|line| !line.starts_with('#')).collect();
        let mut missed = Vec::new();
        for (right, task) in tasks.iter().map(|line| line.split_once(": ").unwrap()) {
            let names = found(&server, task).await;
            if !right.split(' ').any(|name| names.iter().any(|found| found == name)) {
                missed.push(format!("{task}: {names:?}"));
            }
        }
        println!("of {} tasks, these missed: {missed:#?}", tasks.len());
        assert!((tasks.len() - missed.len()) * 100 >= tasks.len() * percent);
    }
}

#[tokio::test]
async fn a_tool_that_is_found_is_called_as_if_by_its_own_name() {
    for front in FRONTS {
        let site = Site::with(&["text", "faulty", "agent", "puppet"]).config("audit.path = 'audit'");
        let site = searching(site);
        let server = site.serve(front).await;
        assert_eq!(server.tool_names().await, ["toolcell_call", "toolcell_search"]);
        let best = server.call("toolcell_search", json!({ "query": "comparing texts", "limit": 1 })).await;
        assert_eq!(best.structured()["tools"][0]["inputSchema"]["required"], json!(["old", "new"]));
        assert_has(server.call("toolcell_search", json!({ "query": "zebra" })).await.text(), "text (3)");
        assert_has(server.call("toolcell_search", json!({})).await.tool_error(), "query");

        let call = async |name, arguments| server.call("toolcell_call", through(name, arguments)).await;
        let same = json!({ "old": "a", "new": "a" });
        assert_eq!(call("text_diff", same.clone()).await.result(), server.call("text_diff", same).await.result());
        assert_has(call("text_diff", json!({ "old": "" })).await.tool_error(), "new");
        assert_has(call("text_dif", json!({})).await, "text_diff");
        assert_lacks(call("toolcell_call", through("agent_count", json!({}))).await, "1 new");
        call("faulty_fail", json!({ "how": "trap" })).await.fault("trap");
        server.reply_to(&server.running("toolcell_call", through("agent_count", json!({}))).await).await.text();

        let form = json!({ "message": "?", "requestedSchema": { "type": "object", "properties": {} } });
        let asking = through("puppet_act", json!({ "ask": { "method": "elicitation/create", "params": form } }));
        let asked = server.call("toolcell_call", asking.clone()).await;
        assert_has(answer(&server, "toolcell_call", asking, &asked, accept(json!({}))).await.text(), "accept");
        until("the audit lines", async || site.read("audit").contains(r#""component":"faulty""#)).await;
        assert_lacks(site.read("audit"), "toolcell_call");
    }
}

#[tokio::test]
async fn neither_tool_gets_around_allow_tools_or_a_rate() {
    let site = with_two_callers(&["echo", "text"], "").config(
        r#"auth.tokens = [{ name = "one", from-env = "ONE", allow = ["echo/*"] }, { name = "two", from-file = "two" }]
           components.text.tools = ["diff"]
           limits.caller-rate = "6/h""#,
    );
    let site = searching(site);
    let server = site.http().await;
    let (one, two) = both(&server);
    assert_lacks(&one.tools().await[0], "text (");
    assert_eq!(found(&one, "text_diff").await, ["echo_echo"]);
    assert_lacks(one.call("toolcell_call", through("text_dif", json!({}))).await, "text_diff");
    one.call("toolcell_call", through("text_diff", json!({ "old": "", "new": "" }))).await.error(-32602);

    assert_eq!(found(&two, "replace regular expression diff").await, ["text_diff"]);
    two.call("toolcell_call", through("text_find", json!({ "pattern": "", "text": "" }))).await.error(-32602);
    let echo = through("echo_echo", json!({ "text": "" }));
    for _ in 0..4 {
        two.call("toolcell_call", echo.clone()).await.text();
    }
    assert_has(two.call("toolcell_call", echo).await.error(429), "`caller-rate`");
    two.call("toolcell_search", json!({ "query": "echo" })).await.error(429);
}

#[tokio::test]
async fn search_follows_the_folder_and_the_lock_file() {
    let site = searching(Site::with(&["echo"]).env("TOOLCELL_CONFIG", "toolcell.toml"));
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    let server = site.stdio().await;
    site.tool("text", guests::built("text"));
    server.process.logged("the lock file does not have it").await;
    assert_eq!(found(&server, "diff").await, [""; 0]);
    server.call("toolcell_call", through("text_diff", json!({ "old": "", "new": "" }))).await.error(-32602);
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    until("the new tool", async || found(&server, "diff").await == ["text_diff"]).await;
}
