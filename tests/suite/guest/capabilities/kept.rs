//! `keep`: an instance that lasts from call to call, for one caller.

use crate::harness::{Client, Site, assert_has, guests, until};
use crate::suite::guest::serving::callers::{both, with_two_callers};
use futures_util::future::join_all;
use serde_json::json;

const KEEP: &str = "components.agent.keep = '1h'";

async fn count(client: &Client) -> String {
    first_line(client.call("agent_count", json!({})).await.text())
}

/// A note that state was lost comes after the guest's own text.
fn first_line(text: String) -> String {
    text.lines().next().unwrap().into()
}

#[tokio::test]
async fn an_instance_is_fresh_unless_it_is_kept_and_then_takes_one_call_at_a_time() {
    let site = Site::with(&["agent"]);
    let server = site.stdio().await;
    assert_eq!([count(&server).await, count(&server).await], ["1 new", "1 new"]);
    let site = site.config(KEEP);
    let server = site.stdio().await;
    let slowly = async |_| server.call("agent_count", json!({ "milliseconds": 20 })).await.text();
    let mut counts = join_all((0..4).map(slowly)).await;
    counts.sort();
    assert_eq!(counts, ["1 new", "2", "3", "4"]);
}

#[tokio::test]
async fn no_caller_meets_anothers_and_anonymous_ones_are_refused() {
    let site = with_two_callers(&["agent"], KEEP);
    site.tool("outer", guests::built("agent"));
    site.write("toolcell.toml", site.read("toolcell.toml") + "\ncomponents.outer.calls = ['agent/*']");
    let server = site.http().await;
    let (one, two) = both(&server);
    assert_eq!([count(&one).await, count(&one).await, count(&two).await], ["1 new", "2", "1 new"]);
    assert_has(one.call("outer_relay", json!({ "name": "agent_count" })).await.text(), r#""text":"3""#);

    let site = site.config(KEEP);
    let refusal = site.run(&["serve", "tools", "--config", "toolcell.toml", "--http", "--listen", "127.0.0.1:0"]).await;
    assert_has(refusal.failed(), "add [[auth.tokens]]");
}

#[tokio::test]
async fn a_fault_a_cancellation_a_new_file_or_a_changed_grant_discards_it() {
    let site = Site::with(&["agent"]).config(KEEP);
    let server = site.stdio().await;
    let assert_discarded = async || assert_eq!([count(&server).await, count(&server).await], ["1 new", "2"]);
    count(&server).await;
    server.call("agent_count", json!({ "mib": "many" })).await.tool_error();
    assert_eq!(count(&server).await, "2");
    server.call("agent_trap", json!({})).await.fault("trap");
    assert_discarded().await;
    server.cancel(&server.running("agent_count", json!({ "milliseconds": 600_000 })).await).await;
    assert_discarded().await;
    site.tool("agent", guests::with_custom_section(guests::built("agent"), "other", b""));
    until("the new file", async || count(&server).await == "1 new").await;
    site.write("toolcell.toml", format!("{KEEP}\ncomponents.agent.env.A = 'b'"));
    until("the new grant", async || count(&server).await == "1 new").await;
}

#[tokio::test]
async fn it_gets_around_no_right_no_rate_and_no_pin() {
    let site = with_two_callers(&["agent"], &format!("{KEEP}\nlimits.caller-rate = '2/h'"));
    let server = site.http().await;
    let (one, _) = both(&server);
    assert_eq!([count(&one).await, count(&one).await], ["1 new", "2"]);
    one.call("agent_count", json!({})).await.error(429);

    for withdraw in ["allow", "tools", "lock"] {
        let site = with_two_callers(&["agent"], KEEP).env("TOOLCELL_CONFIG", "toolcell.toml");
        site.run(&["lock", "tools", "--yes"]).await.succeeded();
        let server = site.http().await;
        let (one, _) = both(&server);
        assert_eq!(count(&one).await, "1 new");
        let (config, lock) = (site.read("toolcell.toml"), site.read("toolcell.lock"));
        match withdraw {
            "allow" => site.write("toolcell.toml", config.replace(r#""ONE""#, r#""ONE", allow = ["other/*"]"#)),
            "tools" => site.write("toolcell.toml", config + "\ncomponents.agent.tools = ['trap']"),
            _ => site.write("toolcell.lock", lock.replacen(r#""agent""#, r#""other""#, 1)),
        }
        until(withdraw, async || one.call("agent_count", json!({})).await.0["error"]["code"] == -32602).await;
    }
}

#[tokio::test]
async fn each_call_has_its_own_deadline_and_an_idle_instance_leaves() {
    let site = Site::with(&["agent"]).config(&format!("{KEEP}\ncomponents.agent.timeout = '2s'"));
    let server = site.stdio().await;
    for _ in 0..5 {
        server.call("agent_count", json!({ "milliseconds": 500 })).await.text();
    }
    assert_eq!(count(&server).await, "6");

    let site = with_two_callers(&["agent"], "components.agent.keep = '100ms'");
    let server = site.http().await;
    let (one, _) = both(&server);
    count(&one).await;
    let metrics = async || {
        let request = server.web().get(server.url("/metrics")).bearer_auth(crate::suite::guest::serving::callers::ONE);
        request.send().await.unwrap().text().await.unwrap()
    };
    until("the instance to go", async || metrics().await.contains("toolcell_kept_instances 0")).await;
    assert_eq!(count(&one).await, "1 new");
}

#[tokio::test]
async fn idle_memory_counts_and_the_longest_idle_makes_room() {
    for limit in ["total-memory = '256MiB'", "max-kept = 2"] {
        let names = ["a", "b", "c"];
        let kept = names.map(|name| format!("components.{name}.keep = '1h'\n")).concat();
        let site = Site::with(&[]).config(&format!("{kept}limits.memory = '128MiB'\nlimits.{limit}"));
        names.iter().for_each(|name| site.tool(name, guests::built("agent")));
        let server = site.stdio().await;
        let count = async |name, mib: u32| {
            first_line(server.call(&format!("{name}_count"), json!({ "mib": mib })).await.text())
        };
        for name in names {
            assert_eq!(count(name, 90).await, "1 new");
        }
        assert_eq!([count("c", 0).await, count("b", 0).await, count("a", 0).await], ["2", "2", "1 new"], "{limit}");
    }
}

#[tokio::test]
async fn a_caller_whose_rights_have_changed_gets_a_new_instance() {
    let site = with_two_callers(&["agent"], KEEP);
    let server = site.http().await;
    let (one, _) = both(&server);
    count(&one).await;
    site.write("toolcell.toml", site.read("toolcell.toml").replace(r#""ONE""#, r#""ONE", allow = ["agent/*"]"#));
    // A call that meets the edit on its way is refused, and is sent again.
    let is_new = async || {
        let reply = one.call("agent_count", json!({})).await;
        reply.0["error"]["code"] != 503 && first_line(reply.text()) == "1 new"
    };
    until("the narrower rights", is_new).await;
}

#[tokio::test]
async fn a_large_result_can_take_the_memory_of_an_idle_instance_of_its_own_component() {
    let limits = "limits = { total-memory = '128MiB', memory = '64MiB' }";
    let site = with_two_callers(&["agent"], &format!("{KEEP}\n{limits}"));
    let server = site.http().await;
    let (one, two) = both(&server);
    for mib in (30..60).step_by(4) {
        one.call("agent_trap", json!({})).await.fault("trap");
        one.call("agent_count", json!({ "mib": mib })).await.text();
        assert_eq!(two.call("agent_fill", json!({ "mib": 12 })).await.text().len(), 12 << 20);
    }
}

#[tokio::test]
async fn calls_that_are_sent_back_to_back_run_in_that_order() {
    let site = Site::with(&["agent"]).config(KEEP);
    let server = site.stdio().await;
    count(&server).await;
    for round in 0..50 {
        let calls = [(); 4].map(|()| server.call_message("agent_count", json!({})));
        server.write(calls.iter().map(|call| format!("{call}\n")).collect::<String>()).await;
        for (place, call) in calls.iter().enumerate() {
            assert_eq!(server.reply_to(&call["id"]).await.text(), (2 + 4 * round + place).to_string());
        }
    }
}

#[tokio::test]
async fn the_next_result_and_the_log_say_once_that_state_is_gone_and_why() {
    let site = Site::with(&["agent"]).config(KEEP);
    let server = site.stdio().await;
    assert_eq!(server.call("agent_count", json!({})).await.text(), "1 new");
    server.call("agent_trap", json!({})).await.fault("trap");
    let next = server.call("agent_count", json!({})).await;
    assert_has(next.text(), "has lost the state of its earlier calls");
    assert_has(&next.result()["_meta"]["toolcell/state-lost"], "fault");
    server.process.logged("its last call ended in a fault").await;
    assert_eq!(server.call("agent_count", json!({})).await.text(), "2");

    site.write("toolcell.toml", format!("{KEEP}\ncomponents.agent.env.A = 'b'"));
    let says_why = async || server.call("agent_count", json!({})).await.text().contains("settings have changed");
    until("the note", says_why).await;
}

fn with_many_callers(config: &str) -> Site {
    let tokens: String = (0..6).map(|it| format!("{{ name = 't{it}', from-env = 'T{it}' }},")).collect();
    let site = Site::with(&["agent", "probe"]).config(&format!("auth.tokens = [{tokens}]\n{KEEP}\n{config}"));
    (0..6).fold(site, |site, it| site.env(&format!("T{it}"), format!("token-{it}")))
}

#[tokio::test]
async fn one_components_many_callers_do_not_evict_anothers_instance() {
    let site = with_many_callers("limits.max-kept = 4\ncomponents.probe.keep = '1h'");
    let server = site.http().await;
    let caller = |number| server.connect().bearing(&format!("token-{number}"));
    assert_eq!(count(&caller(0)).await, "1 new");
    for number in 0..6 {
        caller(number).call("probe_environment", json!({})).await.text();
    }
    assert_eq!(count(&caller(0)).await, "2");
}

#[tokio::test]
async fn idle_instances_make_room_for_descriptors() {
    let probe = "components.probe = { keep = '1h', fs = [{ host = 'in', guest = '/in' }] }";
    let site = with_many_callers(&format!("limits.total-descriptors = 200\n{probe}"));
    site.write("in/file", "");
    let server = site.http().await;
    for number in 0..6 {
        let caller = server.connect().bearing(&format!("token-{number}"));
        caller.call("probe_open_many", json!({ "path": "/in/file", "count": 45 })).await.text();
    }
}
