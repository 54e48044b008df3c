//! A large file is served from a quick compile, which runs only in a worker, until its optimised code is ready.

use crate::harness::{Front, Site, guests, until};
use serde_json::json;
use std::collections::BTreeSet;

/// Counts its calls in a global, after `more`. Its data makes the file large, and costs the compilers nothing.
fn large_counter(more: &str) -> Vec<u8> {
    let data = "x".repeat(1 << 20);
    let fields = format!(r#"(memory 17) (data (i32.const 0) "{data}") (global $n (mut i32) (i32.const 0))"#);
    guests::running(&fields, &format!("{more} (global.set $n (i32.add (global.get $n) (i32.const 1))) global.get $n"))
}

fn site(component: Vec<u8>, config: &str) -> Site {
    let site = Site::with(&[]).cold().config(config);
    site.tool("a", component);
    site
}

fn cached_code(site: &Site) -> Vec<String> {
    site.files("cache/toolcell").into_iter().filter(|file| file.ends_with(".code")).collect()
}

/// Whether the cache has the code that a server with no worker, and no time to compile, can run.
async fn has_optimised_code(site: &Site) -> bool {
    let mut call = site.toolcell(&["call", "tools", "a_run", "--compile-timeout", "1ms", "--isolation", "shared"]);
    call.output().await.unwrap().stdout == b"1\n"
}

#[tokio::test]
async fn calls_move_to_the_optimised_code_and_none_is_lost() {
    let site = site(large_counter(""), "");
    let server = site.serve(Front::Http).await;
    let mut workers = BTreeSet::new();
    let mut call_eight = async || {
        let calls = futures_util::future::join_all((0..8).map(|_| server.call("a_run", json!({})))).await;
        calls.iter().for_each(|reply| assert_eq!(reply.text(), "1"));
        workers.extend(server.process.workers());
    };
    while !server.process.log().contains("optimised tools/a.wasm") {
        call_eight().await;
    }
    call_eight().await;
    assert_eq!(workers.len(), 2);
    assert_eq!(cached_code(&site).len(), 1);
    assert!(has_optimised_code(&site).await);
}

#[tokio::test]
async fn a_go_program_gives_the_same_on_baseline_and_on_optimised_code() {
    let site = site(guests::built("gopher"), "");
    let server = site.stdio().await;
    let sort = async || server.call("a", json!({ "args": ["sort"], "stdin": "b\nc\na\n" })).await.text();
    assert_eq!(sort().await, "a\nb\nc\n");
    server.process.logged("optimised tools/a.wasm").await;
    assert_eq!(sort().await, "a\nb\nc\n");
}

#[tokio::test]
async fn a_kept_instance_outlives_the_arrival_of_the_optimised_code() {
    let site = site(large_counter(""), "components.a.keep = '1h'");
    let server = site.stdio().await;
    assert_eq!(server.call("a_run", json!({})).await.text(), "1");
    server.process.logged("optimised tools/a.wasm").await;
    assert_eq!(server.call("a_run", json!({})).await.text(), "2");
}

#[tokio::test]
async fn the_optimised_code_reaches_the_cache_after_a_lone_call_has_ended() {
    let site = site(large_counter(""), "");
    assert_eq!(site.run(&["call", "tools", "a_run"]).await.succeeded(), "1\n");
    until("the optimised code", async || has_optimised_code(&site).await).await;
}

#[tokio::test]
async fn a_file_that_cannot_be_optimised_is_still_served_and_its_caller_is_told_why() {
    let site = site(large_counter(""), "");
    // This leaves the baseline code in the cache, and ends before it optimises anything.
    drop(site.stdio().await);
    let is_told = async || {
        let called = site.run(&["call", "tools", "a_run", "--compile-timeout", "1ms"]).await;
        let is_told = called.stderr.contains("keeps its slower, unoptimised code: ");
        assert_eq!(called.succeeded(), "1\n");
        is_told
    };
    until("the warning", is_told).await;
}

#[tokio::test]
async fn a_file_is_optimised_at_once_if_it_has_no_worker_or_the_baseline_compiler_refuses_it() {
    let uses_tail_call = "(if (i32.const 0) (then (return_call 0)))";
    for (more, config) in [("", "limits.isolation = 'shared'"), (uses_tail_call, "")] {
        let site = site(large_counter(more), config);
        let server = site.stdio().await;
        assert!(has_optimised_code(&site).await);
        assert_eq!(server.call("a_run", json!({})).await.text(), "1");
    }
}
