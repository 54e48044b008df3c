//! When a tool's code starts, how long its state lasts, and what goes on after a handler has returned.

use super::{LANGUAGES, with_habits};
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Client, assert_has, until};
use crate::suite::guest::capabilities::questions::{accept, answer};
use futures_util::future::join_all;
use serde_json::{Value, json};

const KEPT_AND_FRESH: [&str; 2] = ["", "keep = false"];

async fn note(client: &Client) -> String {
    client.call("note", json!({})).await.text()
}

fn advice() -> Value {
    json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "do" } })
}

#[tokio::test]
async fn a_module_runs_with_the_operators_settings_and_its_own_files() {
    for language in LANGUAGES {
        let site = with_habits(language, "keep = false").await;
        let server = site.stdio().await;
        let expected = json!({ "key": "sesame", "mode": "dry", "rates": { "NOK": 11.5 }, "hour": 9 });
        assert_eq!(server.call("start", json!({})).await.structured(), &expected);
        assert_ne!(server.call("draw", json!({})).await.text(), server.call("draw", json!({})).await.text());
        assert_eq!([note(&server).await, note(&server).await], ["1 true a note", "1 true a note"]);
    }
}

#[tokio::test]
async fn state_lasts_through_a_cancellation_and_an_open_question() {
    for language in LANGUAGES {
        let site = with_habits(language, "").await;
        let server = site.stdio().await;
        assert_eq!(note(&server).await, "1 true a note");
        server.cancel(&server.running("meet", json!({ "name": "a", "other": "never" })).await).await;
        assert_eq!(note(&server).await, "2 false a note");
        server.call("pay", json!({})).await.result()["inputRequests"].as_object().unwrap();
        assert_eq!(note(&server).await, "3 false a note");
    }
}

#[tokio::test]
async fn calls_overlap_where_they_wait_and_nowhere_else() {
    for (language, settings) in LANGUAGES.into_iter().flat_map(|it| KEPT_AND_FRESH.map(|settings| (it, settings))) {
        let site = with_habits(language, settings).await;
        let server = site.stdio().await;
        join_all((0..5).map(|_| async { server.call("add", json!({})).await.text() })).await;
        assert_eq!(site.read("data/items.json").matches("item").count(), 5, "{language:?} {settings}");
        let meet = async |name, other| server.call("meet", json!({ "name": name, "other": other })).await.text();
        assert_eq!(tokio::join!(meet("a", "b"), meet("b", "a")), ("met".into(), "met".into()));
    }
}

#[tokio::test]
async fn code_before_a_question_runs_once() {
    let advice = advice();
    for (language, settings) in LANGUAGES.into_iter().flat_map(|it| KEPT_AND_FRESH.map(|settings| (it, settings))) {
        let site = with_habits(language, &format!("sampling = true\n{settings}")).await;
        let server = site.stdio().await;
        let asked = server.call("pay", json!({})).await;
        assert_eq!(answer(&server, "pay", json!({}), &asked, accept(json!({ "sure": true }))).await.text(), "accept");
        let ahead = json!({ "name": "pay_and_block", "inputResponses": { "advice": advice } });
        assert_eq!(server.request("tools/call", ahead).await.text(), "do");

        let server = site.stdio().await;
        server.speak("2025-06-18").await;
        let id = server.begin("tools/call", json!({ "name": "pay_and_block" })).await;
        let request = server.hear("sampling/createMessage").await;
        server.tell(json!({ "jsonrpc": "2.0", "id": request["id"], "result": advice })).await;
        assert_eq!(server.reply_to(&id).await.text(), "do");
        assert_eq!(site.read("data/pay.log"), "reserved\n".repeat(3), "{language:?} {settings}");
    }
}

#[tokio::test]
async fn a_question_that_is_refused_does_not_hold_up_the_instance() {
    for language in LANGUAGES {
        let site = with_habits(language, "").await;
        let server = site.stdio().await;
        assert_has(server.call("pay_and_block", json!({})).await, "the operator does not allow it");
        assert_eq!(note(&server).await, "1 false a note");
    }
}

#[tokio::test]
async fn a_call_that_runs_out_of_time_behind_a_question_costs_no_state() {
    for language in LANGUAGES {
        let site = with_habits(language, "sampling = true\ntimeout = '2s'").await;
        let server = site.stdio().await;
        assert_eq!(note(&server).await, "1 true a note");
        let asked = server.call("ask_and_block", json!({})).await;
        assert_has(server.call("draw", json!({})).await, "`timeout`");
        assert_eq!(answer(&server, "ask_and_block", json!({}), &asked, advice()).await.text(), "do");
        assert_eq!(note(&server).await, "2 false a note");
    }
}

#[tokio::test]
async fn pending_work_is_not_lost_when_max_kept_instances_are_at_theirs() {
    let web = Upstream::start(|_| ok("")).await;
    let settings = format!("http = ['{}']\nkeep = false\n[limits]\nmax-kept = 1", web.origin);
    let site = with_habits(LANGUAGES[1], &settings).await;
    let server = site.stdio().await;
    join_all((0..3).map(|_| server.call("later", json!({ "seconds": 2, "url": web.url("/") })))).await;
    until("the work", async || web.requests().len() == 3).await;
}

#[tokio::test]
async fn work_that_a_handler_leaves_is_finished_within_the_calls_time() {
    for (language, settings) in LANGUAGES.into_iter().flat_map(|it| KEPT_AND_FRESH.map(|settings| (it, settings))) {
        let web = Upstream::start(|_| ok("")).await;
        let settings = format!("http = ['{}']\n{settings}\n[audit]\npath = 'audit.jsonl'", web.origin);
        let site = with_habits(language, &settings).await;
        let server = site.stdio().await;
        for (seconds, requests) in [(0, 1), (2, 2)] {
            server.call("later", json!({ "seconds": seconds, "url": web.url("/") })).await.text();
            until("the work", async || web.requests().len() == requests && site.path("data/later").exists()).await;
            std::fs::remove_file(site.path("data/later")).unwrap();
        }
        let is_recorded = |line: &str| line.contains("toolcell/pending-work") && line.contains(&web.origin);
        until("its record", async || site.read("audit.jsonl").lines().any(is_recorded)).await;
        server.call("later", json!({ "seconds": 3600, "url": web.url("/") })).await.text();
        if settings.contains("keep") {
            server.process.logged("would take longer than `timeout`").await;
        }
    }
}

#[tokio::test]
async fn the_command_call_waits_for_that_work() {
    for language in LANGUAGES {
        let site = with_habits(language, "").await;
        let arguments = r#"{"seconds": 2, "url": "http://ungranted.test"}"#;
        site.run(&["call", "tools", "later", arguments, "--config", "toolcell.toml"]).await.succeeded();
        assert!(site.path("data/later").exists());
    }
}
