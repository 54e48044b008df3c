//! Tools that call tools.

use crate::harness::{Client, Site, assert_has, assert_lacks, guests, services, until};
use crate::suite::guest::serving::callers::{both, with_two_callers};
use crate::suite::guest::serving::traces::{exporting_to, span};
use serde_json::{Value, json};

const ALL: &str = "components.agent.calls = ['*']";

/// The inner result, or the error that the guest got in its place.
async fn relay(client: &Client, name: &str, arguments: Value) -> Value {
    let reply = client.call("agent_relay", json!({ "name": name, "arguments": arguments })).await;
    serde_json::from_str(&reply.text()).unwrap()
}

async fn echo(client: &Client) -> Value {
    relay(client, "echo_echo", json!({ "text": "inner" })).await
}

#[tokio::test]
async fn only_what_is_granted_is_listed_and_called() {
    let site = Site::with(&["agent", "echo", "text"]);
    let server = site.stdio().await;
    assert_eq!(server.call("agent_names", json!({})).await.text(), "");
    assert_eq!(echo(&server).await["kind"], "not-found");
    server.process.logged("calls = [").await;

    let site = site.config("components.agent.calls = ['text/*']\ncomponents.text.tools = ['diff']");
    let server = site.stdio().await;
    assert_eq!(server.call("agent_names", json!({})).await.text(), "text_diff");
    let same = relay(&server, "text_diff", json!({ "old": "", "new": "" })).await;
    assert_eq!(same["content"][0]["text"], "The texts are the same.");
    for name in ["echo_echo", "text_find", "toolcell_call"] {
        assert_eq!(relay(&server, name, json!({ "pattern": "", "text": "" })).await["kind"], "not-found");
    }
    assert_has(relay(&server, "text_dif", json!({})).await, "did you mean `text_diff`");
}

#[tokio::test]
async fn a_tool_reaches_no_further_than_its_caller_and_no_faster() {
    let site = with_two_callers(&["agent", "echo"], "").config(&format!(
        r#"auth.tokens = [{{ name = "one", from-env = "ONE", allow = ["agent/*"] }}, {{ name = "two", from-file = "two" }}]
           limits.caller-rate = "5/h"
           {ALL}"#
    ));
    let server = site.http().await;
    let (one, two) = both(&server);
    assert_lacks(one.call("agent_names", json!({})).await.text(), "echo");
    assert_eq!(echo(&one).await["kind"], "not-found");
    one.call("agent_count", json!({})).await.text();
    assert_eq!(relay(&one, "absent", json!({})).await["kind"], "limit");
    assert_eq!(echo(&two).await["content"][0]["text"], "inner");
    let thrice = json!({ "name": "echo_echo", "arguments": { "text": "" }, "times": 3 });
    assert_has(two.call("agent_relay", thrice).await.text(), "`caller-rate`");
}

#[tokio::test]
async fn what_the_lock_file_lacks_cannot_be_called() {
    let site = Site::with(&["agent"]).config(ALL).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    site.tool("echo", guests::built("echo"));
    let server = site.stdio().await;
    assert_eq!(echo(&server).await["kind"], "not-found");
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    until("the pinned tool", async || echo(&server).await["content"][0]["text"] == "inner").await;
}

#[tokio::test]
async fn the_inner_call_has_its_own_grants_and_its_failures_are_values() {
    let config = "components.agent = { calls = ['*'], fs = [{ host = 'tools', guest = '/outer' }] }
                  components.files.fs = [{ host = 'data', guest = '/data' }]";
    let site = Site::with(&["agent", "files", "faulty", "puppet"]).config(config);
    site.write("data/file", "granted");
    let server = site.stdio().await;
    assert_eq!(relay(&server, "files_read", json!({ "path": "/data/file" })).await["content"][0]["text"], "granted");
    assert_eq!(relay(&server, "files_list", json!({ "path": "/outer" })).await["isError"], true);
    let form = json!({ "message": "?", "requestedSchema": { "type": "object", "properties": {} } });
    for (tool, arguments, kind) in [
        ("faulty_fail", json!({ "how": "trap" }), "fault"),
        ("files_read", json!({}), "invalid-arguments"),
        ("files_read", json!([]), "invalid-arguments"),
        ("puppet_act", json!({ "ask": { "method": "elicitation/create", "params": form } }), "input-required"),
    ] {
        assert_eq!(relay(&server, tool, arguments).await["kind"], kind);
    }
}

#[tokio::test]
async fn depth_and_count_end_with_the_name_of_their_limit() {
    let site = Site::with(&["agent", "echo"]).config(&format!("{ALL}\nlimits.max-nested-calls = 5"));
    let server = site.stdio().await;
    assert_has(server.call("agent_recurse", json!({})).await.text(), "`max-nesting`");
    let times = |times: u32| json!({ "name": "echo_echo", "arguments": { "text": "last" }, "times": times });
    assert_has(server.call("agent_relay", times(5)).await.text(), "last");
    assert_has(server.call("agent_relay", times(6)).await.text(), "`max-nested-calls`");
    let fanned = json!({ "name": "agent_relay", "arguments": times(2), "times": 2 });
    assert_has(server.call("agent_relay", fanned).await.text(), "`max-nested-calls`");
}

#[tokio::test]
async fn one_slot_is_enough_and_a_component_never_waits_for_itself() {
    let site = Site::with(&["agent", "echo"]).config(&format!("{ALL}\nlimits.max-calls = 1"));
    let server = site.stdio().await;
    for result in futures_util::future::join_all((0..4).map(|_| echo(&server))).await {
        assert_eq!(result["content"][0]["text"], "inner");
    }
    for (setting, says) in [("max-calls = 1", "1 new"), ("keep = '1h'", "serves one at a time")] {
        let site = Site::with(&["agent"])
            .config(&format!("{ALL}\ncomponents.agent.timeout = '1h'\ncomponents.agent.{setting}"));
        assert_has(relay(&site.stdio().await.client, "agent_count", json!({})).await, says);
    }
}

#[tokio::test]
async fn the_inner_call_ends_with_the_outer_one() {
    let config = |timeout| {
        format!(
            "{ALL}\naudit.path = 'audit'\ncomponents.agent.timeout = '{timeout}'
                 components.shell = {{ timeout = '1h', fs = [{{ host = 'out', guest = '/out', write = true }}] }}"
        )
    };
    let hold = json!({ "name": "shell", "arguments": { "args": ["hold", "/out/begun"] } });
    for timeout in ["1s", "1h"] {
        let site = Site::with(&["agent", "shell"]).config(&config(timeout));
        site.write("out/other", "");
        let server = site.stdio().await;
        let id = server.begin("tools/call", json!({ "name": "agent_relay", "arguments": hold })).await;
        if timeout == "1h" {
            until("the inner call", async || site.path("out/begun").exists()).await;
            server.cancel(&id).await;
            until("the end of both", async || site.read("audit").matches("cancelled").count() == 2).await;
        } else {
            server.reply_to(&id).await.fault("timeout");
        }
    }
}

#[tokio::test]
async fn the_audit_trail_and_the_trace_show_which_call_made_which() {
    let address = services::free_address();
    let collector = services::collector(&address).await;
    let site = exporting_to(Site::with(&["agent", "echo"]).config(&format!("{ALL}\naudit.path = 'audit'")), &address);
    let server = site.stdio().await;
    echo(&server).await;
    until("both lines", async || site.read("audit").matches('\n').count() == 2).await;
    let lines: Vec<Value> = site.read("audit").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(json!([lines[0]["component"], lines[1]["component"]]), json!(["echo", "agent"]));
    assert!(!lines[1]["id"].is_null() && lines[0]["parent"] == lines[1]["id"], "{lines:?}");
    let (inner, outer) = (span(&collector, "call echo_echo").await, span(&collector, "call agent_relay").await);
    assert_eq!((&inner["trace"], &inner["parent"]), (&outer["trace"], &outer["id"]));
}
