//! Components and commands that know nothing of toolcell.

use crate::harness::{Site, assert_has, guests};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

#[tokio::test]
async fn every_wit_type_goes_through_a_guest_and_back() {
    let site = Site::with(&["plain"]);
    let server = site.stdio().await;
    let value = json!({
        "flag": true, "small": [255, -128, 65535, -32768, u32::MAX, i32::MIN], "large": u64::MAX, "negative": i64::MIN,
        "single": 0.1, "double": 1e-300, "letter": "🦀", "text": "a\u{0}\"", "bytes": "AAH/", "colour": "green",
        "rights": ["write"], "shapes": [{ "tag": "dot" }, { "tag": "corner", "val": { "x": -1, "label": "l" } }],
        "twice": { "tag": "some", "val": null }, "outcome": { "tag": "err", "val": "no" },
    });
    assert_eq!(server.call("plain_mirror", json!({ "value": value })).await.structured(), &value);

    for (field, bad) in
        [("letter", json!("ab")), ("colour", json!("blue")), ("bytes", json!("*")), ("large", json!(-1))]
    {
        let mut value = value.clone();
        value[field] = bad;
        assert_has(server.call("plain_mirror", json!({ "value": value })).await.tool_error(), field);
    }
}

#[tokio::test]
async fn functions_become_tools_and_err_becomes_is_error() {
    let site = Site::with(&["plain"]);
    let server = site.stdio().await;
    let names = ["divide", "images_name", "invert", "mirror", "nothing", "setting", "total", "values_name"];
    assert_eq!(server.tool_names().await, names.map(|name| format!("plain_{name}")));
    assert_eq!(server.call("plain_images_name", json!({})).await.text(), "images");
    assert_eq!(server.call("plain_divide", json!({ "a": 7, "b": 2 })).await.text(), "3");
    assert_eq!(server.call("plain_divide", json!({ "a": 7, "b": 0 })).await.tool_error(), "cannot divide by zero");
    assert_has(server.process.log(), "canvas");
}

#[tokio::test]
async fn wit_doc_comments_describe_tools() {
    let docs = json!({ "worlds": { "root": { "func_exports": { "run": { "docs": "Gives the answer." } } } } });
    let site = Site::with(&[]);
    site.tool(
        "documented",
        guests::with_custom_section(guests::returning(42), "package-docs", format!("\x01{docs}").as_bytes()),
    );
    site.tool("garbled", guests::with_custom_section(guests::returning(42), "package-docs", b"\x01{"));
    let tools = site.stdio().await.tools().await;
    assert_eq!((tools.len(), &tools[0]["description"]), (2, &json!("Gives the answer.")));
}

#[tokio::test]
async fn a_20_mib_image_goes_in_and_out_and_other_bytes_are_bounded() {
    let site = Site::with(&["plain"]);
    let server = site.stdio().await;
    let [image, inverted] = [0x0f, 0xf0].map(|byte| BASE64_STANDARD.encode(vec![byte; 20 << 20]));
    assert!(server.call("plain_invert", json!({ "image": image })).await.text().trim_matches('"') == inverted);
    assert_has(server.call("plain_total", json!({ "images": [image] })).await, "`memory`");
    assert!(server.process.usage().peak_mib < 400);
    assert_eq!(server.call("plain_total", json!({ "images": ["AAAA", "AA=="] })).await.text(), "4");
}

#[tokio::test]
async fn a_command_takes_args_and_stdin_and_gives_stdout() {
    let site =
        Site::with(&["command"]).config("components.command.description = 'Shouts.'\nlimits.max-output = '1MiB'");
    let server = site.stdio().await;
    assert_eq!(server.tools().await[0]["description"], "Shouts.");
    let run = async |arguments: Value| server.call("command", arguments).await;
    assert_eq!(run(json!({ "args": ["upper"], "stdin": "straße" })).await.text(), "STRASSE");
    assert_has(run(json!({ "args": ["a b", "ü"] })).await.text(), "a b");
    assert!(run(json!({ "args": ["binary"] })).await.result()["content"][0]["resource"]["blob"].is_string());
    run(json!({ "args": ["fail"] })).await.tool_error();
    run(json!({ "args": ["panic"] })).await.fault("panic");
    run(json!({ "args": ["flood"] })).await.fault("output");
}

#[tokio::test]
async fn a_preview_1_module_is_a_command_too() {
    let site = Site::with(&[]);
    let cat = r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\10\00\00\00\ff\00\00\00")
        (func (export "_start")
          (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
          (call $exit (i32.const 0))))"#;
    site.tool("cat", guests::assemble(cat));
    assert_eq!(site.stdio().await.call("cat", json!({ "stdin": "meow" })).await.text(), "meow");
}

#[tokio::test]
async fn imports_of_any_wasi_0_2_patch_version_are_linked() {
    let site = Site::with(&[]);
    for patch in [0, 3, 99] {
        let component = format!(
            r#"(component
                 (import "wasi:random/random@0.2.{patch}" (instance $random (export "get-random-u64" (func (result u64)))))
                 (core func $next (canon lower (func $random "get-random-u64")))
                 (core module $m (import "" "next" (func $next (result i64))) (func (export "run") (result i64) call $next))
                 (core instance $i (instantiate $m (with "" (instance (export "next" (func $next))))))
                 (func (export "run") (result u64) (canon lift (core func $i "run"))))"#
        );
        site.tool(&format!("patch{patch}"), guests::assemble(&component));
    }
    let server = site.stdio().await;
    for patch in [0, 3, 99] {
        server.call(&format!("patch{patch}_run"), json!({})).await.text().parse::<u64>().unwrap();
    }
}
