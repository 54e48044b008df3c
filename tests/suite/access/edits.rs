//! An edit that cannot be applied in full adds no right, and still takes away what it takes away.

use crate::harness::{Server, Site, assert_has, assert_lacks, guests, until};
use crate::suite::guest::serving::callers::status_with;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use std::collections::BTreeSet;
use std::io::Write;

const TOKENS: &str = "auth.tokens = [{ name = 'a', from-file = 'a' }, { name = 'b', from-file = 'b' }]\n";

async fn is_flagged(server: &Server) -> bool {
    let (status, body) = server.get("/readyz").await;
    assert_eq!(status, 200);
    body.contains("config-edit-refused")
}

#[tokio::test]
async fn a_token_is_withdrawn_whatever_else_is_missing() {
    for fault in ["deleted", "emptied", "folder", "syntax"] {
        let site = Site::with(&["echo"]).config(&format!("{TOKENS}components.echo.fs = [{{ host = 'data' }}]"));
        for file in ["a", "b", "data/file"] {
            site.write(file, format!("old-{file}"));
        }
        let server = site.http().await;
        match fault {
            "deleted" => std::fs::remove_file(site.path("a")).unwrap(),
            "emptied" => site.write("a", ""),
            "folder" => std::fs::remove_dir_all(site.path("data")).unwrap(),
            _ => site.write("toolcell.toml", "[auth"),
        }
        site.write("b", "new-b");
        until(fault, async || status_with(&server, "new-b").await == 200).await;
        let first = if ["deleted", "emptied"].contains(&fault) { 401 } else { 200 };
        assert_eq!([status_with(&server, "old-a").await, status_with(&server, "old-b").await], [first, 401], "{fault}");
    }
}

#[tokio::test]
async fn a_file_that_is_being_written_or_has_become_empty_is_not_applied() {
    let config = "[components.agent]\nkeep = '1h'\ntools = ['count']\n";
    let site = Site::with(&["agent"]).config(config);
    let server = site.stdio().await;
    assert_eq!(server.call("agent_count", json!({})).await.text(), "1 new");

    let mut file = std::fs::File::create(site.path("toolcell.toml")).unwrap();
    for (number, line) in config.split_inclusive('\n').enumerate() {
        // The loader has looked at the config by the time that it has found a new tool.
        site.tool(&format!("mark{number}"), guests::returning(1));
        server.process.logged(&format!("loaded `mark{number}`")).await;
        server.call("agent_fill", json!({ "mib": 0 })).await.error(-32602);
        file.write_all(line.as_bytes()).unwrap();
    }
    drop(file);
    server.process.logged("applied toolcell.toml").await;

    site.write("toolcell.toml", "\n");
    server.process.logged("has become empty").await;
    server.call("agent_fill", json!({ "mib": 0 })).await.error(-32602);
    assert_eq!(server.call("agent_count", json!({})).await.text(), "2");
}

#[tokio::test]
async fn pins_hold_when_the_lock_file_is_deleted() {
    let site = Site::with(&["echo"]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    let server = site.stdio().await;
    std::fs::remove_file(site.path("toolcell.lock")).unwrap();
    server.process.logged("the lock file is gone").await;
    site.tool("newcomer", guests::returning(1));
    server.process.logged("the lock file does not have it").await;
    assert_eq!(server.tool_names().await, ["echo_echo"]);
}

#[tokio::test]
async fn a_refused_edit_shows_in_a_metric_and_in_readyz_and_its_text_in_neither() {
    let site = Site::with(&["echo"]).config("# fine");
    let server = site.http().await;
    for (text, is_refused) in [("limits.timeout = 's3cr3t'", true), ("# mended", false)] {
        site.write("toolcell.toml", text);
        until(text, async || is_flagged(&server).await == is_refused).await;
        let metrics = server.get("/metrics").await.1;
        assert_has(&metrics, &format!("toolcell_config_edit_refused {}", u8::from(is_refused)));
        assert_lacks(metrics + &server.get("/readyz").await.1, "s3cr3t");
    }
    server.process.logged("s3cr3t").await;
}

#[tokio::test]
async fn a_broken_first_token_lets_nobody_in() {
    let site = Site::with(&["echo"]).config("# open");
    let server = site.http().await;
    site.write("toolcell.toml", "auth.tokens = [{ name = 'a', from-file = 'absent' }]");
    until("the door to close", async || status_with(&server, "any").await == 401).await;
}

#[tokio::test]
async fn a_refused_edit_narrows_a_components_grants_and_widens_none() {
    let site = Site::with(&["probe"]).config("components.probe.fs = [{ host = 'a', guest = '/a', write = true }]");
    ["a/file", "b/file"].iter().for_each(|file| site.write(file, "text"));
    let server = site.stdio().await;
    let edit = "components.probe.fs = [{ host = 'a', guest = '/a' }, { host = 'b', guest = '/b' }]";
    site.write("toolcell.toml", format!("{edit}\nlimits.timeuot = '1s'"));
    server.process.logged_times("loaded `probe`", 2).await;
    let write = json!({ "how": "write", "path": "/a/new" });
    until("the narrower grant", async || server.call("probe_change", write.clone()).await.result()["isError"] == true)
        .await;
    assert_eq!(server.call("probe_read", json!({ "path": "/a/file" })).await.text(), "text");
    server.call("probe_read", json!({ "path": "/b/file" })).await.tool_error();
}

/// For each of two tokens, whether it is there and which of three components it may use; and which are offered.
#[derive(Clone, Debug)]
struct Rights {
    tokens: [Option<[bool; 3]>; 2],
    offered: [bool; 3],
}

#[derive(Clone, Debug)]
enum Edit {
    Good(Rights),
    /// With a line that no server could apply.
    Flawed(Rights, &'static str),
    /// It ends inside a string, so it is no TOML.
    HalfWritten(Rights),
    Emptied,
    Rotated(usize),
    SecretLost(usize, bool),
}

impl Rights {
    fn text(&self) -> String {
        let token = |(number, allow): (usize, &Option<[bool; 3]>)| {
            let allow: Vec<_> =
                (0..3).filter(|it| allow.is_some_and(|allow| allow[*it])).map(|it| format!("c{it}/*")).collect();
            self.tokens[number]
                .map(|_| format!("{{ name = 't{number}', from-file = 't{number}', allow = {allow:?} }},"))
        };
        let tokens: String = self.tokens.iter().enumerate().filter_map(token).collect();
        let hidden: String =
            (0..3).filter(|it| !self.offered[*it]).map(|it| format!("components.c{it}.tools = []\n")).collect();
        format!("auth.tokens = [{tokens}]\n{hidden}")
    }

    fn tools_of(&self, token: usize) -> BTreeSet<String> {
        let may_use = |it: &usize| self.offered[*it] && self.tokens[token].is_some_and(|allow| allow[*it]);
        (0..3).filter(may_use).map(|it| format!("c{it}_run")).collect()
    }
}

fn any_edit() -> impl Strategy<Value = Edit> {
    let mostly = || prop::array::uniform3(prop::bool::weighted(0.7));
    let tokens = prop::array::uniform2(prop::option::weighted(0.8, mostly()));
    let rights = (tokens, mostly()).prop_map(|(tokens, offered)| Rights { tokens, offered }).boxed();
    let flaws = &["limits.timeout = 5", "novelty = 1", "components.other.http = ['x']", "outbound.proxy = 'x'"][..];
    prop_oneof![
        3 => rights.clone().prop_map(Edit::Good),
        4 => (rights.clone(), prop::sample::select(flaws)).prop_map(|(rights, flaw)| Edit::Flawed(rights, flaw)),
        1 => rights.prop_map(Edit::HalfWritten),
        1 => Just(Edit::Emptied),
        3 => (0..2usize).prop_map(Edit::Rotated),
        1 => (0..2usize, any::<bool>()).prop_map(|(token, is_deleted)| Edit::SecretLost(token, is_deleted)),
    ]
}

#[tokio::test]
async fn after_any_edits_a_caller_has_what_the_last_good_config_and_the_readable_one_both_give() {
    let mut good = Rights { tokens: [Some([true; 3]); 2], offered: [true; 3] };
    let site = Site::with(&[]).config(&good.text());
    (0..3).for_each(|number| site.tool(&format!("c{number}"), guests::returning(1)));
    let mut secrets = [0, 1].map(|token| Some(format!("first-{token}")));
    (0..2).for_each(|token| site.write(&format!("t{token}"), secrets[token].as_ref().unwrap()));
    let server = site.http().await;
    let (mut readable, mut is_whole, mut withdrawn) = (good.clone(), true, Vec::new());
    let mut runner = TestRunner::deterministic();
    for step in 0..120 {
        let edit = any_edit().new_tree(&mut runner).unwrap().current();
        let reloads = || server.process.log().lines().filter(|line| line.contains("applied")).count();
        let before = reloads();
        match &edit {
            Edit::Good(rights) => {
                site.write("toolcell.toml", rights.text());
                (readable, is_whole) = (rights.clone(), true);
            }
            Edit::Flawed(rights, flaw) => {
                site.write("toolcell.toml", rights.text() + flaw);
                (readable, is_whole) = (rights.clone(), false);
            }
            Edit::HalfWritten(rights) => site.write("toolcell.toml", rights.text() + "instructions = 'Use"),
            Edit::Emptied => site.write("toolcell.toml", ""),
            Edit::Rotated(token) => {
                withdrawn.extend(secrets[*token].replace(format!("secret-{step}")));
                site.write(&format!("t{token}"), format!("secret-{step}"));
            }
            Edit::SecretLost(token, _) if secrets[*token].is_none() => continue,
            Edit::SecretLost(token, is_deleted) => {
                withdrawn.extend(secrets[*token].take());
                site.write(&format!("t{token}"), "");
                is_deleted.then(|| std::fs::remove_file(site.path(&format!("t{token}"))).unwrap());
            }
        }
        is_whole &= !matches!(edit, Edit::HalfWritten(_) | Edit::Emptied);
        let is_good = is_whole && (0..2).all(|token| readable.tokens[token].is_none() || secrets[token].is_some());
        if is_good {
            good = readable.clone();
        }
        // The file of a token that no config names is not watched, and changes nothing.
        let is_watched = |token: &usize| good.tokens[*token].is_some() || readable.tokens[*token].is_some();
        if !matches!(&edit, Edit::Rotated(token) | Edit::SecretLost(token, _) if !is_watched(token)) {
            until("the reload", async || reloads() > before).await;
        }
        let is_as_expected = async || {
            let mut is_right = is_flagged(&server).await != is_good;
            for (token, secret) in secrets.iter().enumerate().filter_map(|(token, it)| Some((token, it.as_ref()?))) {
                let client = server.connect().bearing(secret);
                let reply = client.post(&client.message("tools/list", json!({}))).send().await.unwrap();
                let is_known = good.tokens[token].is_some() && readable.tokens[token].is_some();
                is_right &= (reply.status() == 200) == is_known;
                let (listed, expected) =
                    (reply.text().await.unwrap(), &good.tools_of(token) & &readable.tools_of(token));
                is_right &= (0..3)
                    .map(|it| format!("c{it}_run"))
                    .all(|tool| listed.contains(&tool) == expected.contains(&tool));
            }
            for secret in withdrawn.iter().rev().take(3) {
                is_right &= status_with(&server, secret).await == 401;
            }
            is_right
        };
        until(&format!("the rights after step {step}, {edit:?}"), is_as_expected).await;
    }
}

#[tokio::test]
async fn two_tokens_that_come_to_one_value_are_both_withdrawn() {
    let site = Site::with(&["echo"]).config(TOKENS);
    ["a", "b"].iter().for_each(|file| site.write(file, format!("old-{file}")));
    let server = site.http().await;
    site.write("a", "old-b");
    until("the refusal", async || status_with(&server, "old-a").await == 401).await;
    until("the twin to go", async || status_with(&server, "old-b").await == 401).await;
}

#[tokio::test]
async fn a_mistake_in_what_restricts_allows_nothing() {
    let typed = "commands.a = { description = 'A', args = ['a'] }";
    for (good, edit) in [
        (&*format!("tools = ['a']\n{typed}"), &*format!("tools = 'other'\n{typed}")),
        (typed, "commands.a = { description = 'A', args = 5 }"),
        (
            "fs = [{ host = '.', write = true }, { host = 'a' }]",
            "fs = [{ host = '.', write = true }, { host = 'a', hide = ['*'] }]",
        ),
    ] {
        let site = Site::with(&[]).config(&format!("[components.module]\n{good}"));
        site.tool("module", guests::built("shell"));
        site.write("a/file", "text");
        let server = site.stdio().await;
        assert_eq!(server.tool_names().await.len(), 1, "{good}");
        site.write("toolcell.toml", format!("[components.module]\n{edit}"));
        until(edit, async || server.tool_names().await.is_empty()).await;
    }
}

#[tokio::test]
async fn a_mistyped_secret_file_does_not_outlast_its_mending() {
    let grant = "components.echo.fs = [{ host = 'data' }]\n";
    let site = Site::with(&["echo"]).config(grant);
    site.write("data/token", "new");
    let server = site.http().await;
    for (file, is_refused) in [("data", true), ("data/token", false)] {
        site.write("toolcell.toml", format!("{grant}auth.tokens = [{{ name = 'a', from-file = '{file}' }}]"));
        until(file, async || is_flagged(&server).await == is_refused).await;
    }
    assert_eq!(status_with(&server, "new").await, 200);
}

#[tokio::test]
async fn an_edit_that_waits_for_a_restart_is_flagged() {
    let site = Site::with(&["echo"]).config("http.allowed-origins = ['https://a.example']");
    let server = site.http().await;
    site.write("toolcell.toml", "# no origin");
    until("the flag", async || is_flagged(&server).await).await;
}

#[tokio::test]
async fn a_queued_call_does_not_start_once_its_token_is_withdrawn() {
    let site = Site::with(&["faulty"])
        .config(&format!("{TOKENS}limits = {{ max-calls = 1, timeout = '10m', queue-timeout = '10m' }}"));
    ["a", "b"].iter().for_each(|file| site.write(file, format!("old-{file}")));
    let server = site.http().await;
    let send = |token: &str| {
        let client = server.connect().bearing(token);
        let call = client.message("tools/call", json!({ "name": "faulty_fail", "arguments": { "how": "sleep" } }));
        tokio::spawn(client.post(&call).send())
    };
    let has_gauge = async |gauge: &str| {
        let metrics = server.web().get(server.url("/metrics")).bearer_auth("old-a").send().await.unwrap();
        metrics.text().await.unwrap().contains(gauge)
    };
    let running = send("old-a");
    until("the first call", async || has_gauge("toolcell_calls_running 1").await).await;
    let queued = send("old-b");
    until("the second call", async || has_gauge("toolcell_calls_queued 1").await).await;
    site.write("b", "new-b");
    until("the withdrawal", async || status_with(&server, "old-b").await == 401).await;
    running.abort();
    assert_has(queued.await.unwrap().unwrap().text().await.unwrap(), "its rights have changed");
}
