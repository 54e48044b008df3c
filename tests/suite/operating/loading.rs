//! Files that cannot be served, and components built to upset the loader.

use crate::harness::guests::{self, assemble};
use crate::harness::{FRONTS, Server, Site, assert_has};
use serde_json::json;

fn importing(name: &str) -> Vec<u8> {
    assemble(&format!(
        r#"(component (import "{name}" (instance (export "f" (func))))
             (core module $m (func (export "run"))) (core instance $i (instantiate $m))
             (func (export "run") (canon lift (core func $i "run"))))"#
    ))
}

/// A component whose `run` takes the type `$t{levels}`, each level made of the one below by `wrap`.
fn nesting(levels: usize, wrap: fn(&str) -> String) -> Vec<u8> {
    let types: String =
        (0..levels).map(|level| format!("(type $t{} {})", level + 1, wrap(&format!("$t{level}")))).collect();
    assemble(&format!(
        r#"(component (type $t0 (list u32)) {types}
             (core module $m (memory (export "memory") 1) (func (export "run") (param i32 i32))
               (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 0))
             (core instance $i (instantiate $m))
             (func (export "run") (param "a" (list $t{levels}))
               (canon lift (core func $i "run") (memory (core memory $i "memory")) (realloc (core func $i "realloc")))))"#
    ))
}

#[tokio::test]
async fn each_bad_file_gets_one_line_and_the_rest_are_served() {
    let package = r#"(component (type $w (component (export "a:b/w" (component)))) (export "w" (type $w)))"#;
    let extism =
        r#"(module (import "extism:host/env" "alloc" (func (param i64) (result i64))) (func (export "greet")))"#;
    let handles = r#"(component (type $r (resource (rep i32))) (export $e "thing" (type $r))
        (core module $m (func (export "run") (param i32))) (core instance $i (instantiate $m))
        (func (export "run") (param "a" (own $e)) (canon lift (core func $i "run"))))"#;
    let command = |fields: &str| assemble(&format!(r#"(module {fields} (func (export "_start")))"#));
    let files = [
        ("empty", Vec::new(), "the file is empty"),
        ("prose", b"Dear reader,\n".into(), "text file"),
        ("pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n".into(), "Git LFS pointer"),
        ("truncated", guests::built("echo")[..5000].into(), "cut short or damaged"),
        ("native", b"\x7fELF\x02\x01\x01\0\0\0\0\0".into(), "native or precompiled code"),
        ("package", assemble(package), "WIT package"),
        ("plugin", assemble(extism), "Extism plug-in"),
        ("library", assemble(r#"(module (func (export "add")))"#), "no WASI command"),
        ("future", importing("wasi:clocks/monotonic-clock@0.3.0-rc-2025-09-16"), "a draft of WASI 0.3"),
        ("needy", command(r#"(import "env" "memory" (memory 1))"#), "`env::memory`"),
        ("legacy", command("(tag $oops) (func try throw $oops catch $oops end)"), "--translate-to-exnref"),
        ("paged", command("(memory 1 (pagesize 1))"), "`custom-page-sizes`"),
        ("threaded", command(r#"(import "env" "memory" (memory 1 1 shared))"#), "without threads"),
        ("invalid", command("(func (result i32))"), "not valid WebAssembly"),
        ("handles", assemble(handles), "JSON cannot carry"),
        ("deep", nesting(90, |inner| format!("(list {inner})")), "deep"),
        ("wide", nesting(15, |inner| format!("(tuple {inner} {inner})")), "large"),
    ];
    let site = Site::with(&["echo"]);
    files.iter().for_each(|(name, bytes, _)| site.tool(name, bytes));
    let server = site.stdio().await;
    for (name, _, says) in files {
        let line = server.process.logged(&format!("{name}.wasm is not served")).await;
        assert_has(&line, says);
        assert_has(&line, "; ");
    }
    assert_eq!(server.tool_names().await, ["echo_echo"]);
}

#[tokio::test]
async fn of_thousands_of_exports_the_first_two_thousand_are_served() {
    let site = Site::with(&[]).config("limits.page-size = 9999");
    site.tool("many", guests::exporting(5000));
    let server = site.stdio().await;
    server.process.logged("`f2000` is left out").await;
    assert_eq!(server.tools().await.len(), 2000);
    server.call("many_f1999", json!({})).await.text();
    assert!(server.process.log().lines().count() < 200);
}

#[tokio::test]
async fn a_tool_with_a_bad_schema_is_set_aside_alone_and_odd_names_are_made_safe() {
    let tools = json!([
        { "name": "good" },
        { "name": "broken", "input": "{" },
        { "name": "invalid", "input": { "type": "object", "properties": 5 } },
        { "name": "remote", "input": { "type": "object", "$ref": "file:///etc/hostname" } },
        { "name": "a.b c\n\u{1b}" },
        { "name": "x".repeat(500) },
    ]);
    let site = Site::with(&[]);
    site.tool("odd", guests::puppet(json!({ "tools": tools })));
    let server = site.stdio().await;
    let names = server.tool_names().await;
    assert!(names.contains(&"odd_good".into()));
    for name in ["broken", "invalid", "remote"] {
        assert!(!names.contains(&format!("odd_{name}")));
        server.process.logged(name).await;
    }
    assert!(
        names
            .iter()
            .all(|name| name.len() <= 128 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))),
        "{names:?}"
    );
    assert!(!server.process.log().contains('\u{1b}'));
}

#[tokio::test]
async fn compiling_is_held_to_its_limits() {
    for (setting, value) in [("max-component", "1MiB"), ("compile-timeout", "1ms"), ("compile-memory", "20MiB")] {
        let site = Site::with(&["words"]).cold().config(&format!("limits.{setting} = '{value}'"));
        assert_has(site.stdio().await.process.logged("words.wasm is not served").await, setting);
    }
}

#[tokio::test]
async fn other_tools_do_not_wait_for_the_compiler() {
    for front in FRONTS {
        let site = Site::with(&["echo", "words"]).cold();
        let server = Server::start(site.serve_command(), front).await;
        server.assert_serves().await;
        assert!(!server.process.log().contains("loaded `words`"));
    }
}

#[tokio::test]
async fn on_a_cold_cache_the_first_list_waits_for_the_first_load() {
    let site = Site::with(&[]).cold();
    site.tool("small", guests::returning(1));
    assert_eq!(Server::start(site.serve_command(), FRONTS[0]).await.tool_names().await, ["small_run"]);
}
