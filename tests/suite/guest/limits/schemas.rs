//! A tool's schemas: what they let through, what a misfit is told, and what checking them may cost.

use super::hostile::Watched;
use crate::harness::{Front, Site, assert_has, guests, until};
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// Each match of this pattern against [`slow_strings`] backtracks tens of thousands of times.
const BACKTRACKING: &str = "^(?:(?:a|a)*(?=b)|a*$)";

fn slow_strings() -> Value {
    vec!["a".repeat(14); 100_000].into()
}

fn taking(properties: Value) -> Vec<u8> {
    guests::puppet(json!({ "tools": [{ "input": { "type": "object", "properties": properties } }] }))
}

#[tokio::test]
async fn a_slow_check_ends_at_its_deadline_and_holds_up_nobody() {
    let site = Site::with(&["echo"]).config("limits.timeout = '10m'\ncomponents.hasty.timeout = '300ms'");
    let list = json!({ "type": "array", "items": { "type": "string", "pattern": BACKTRACKING } });
    // A single match of this takes time in the square of the text's length.
    let text = json!({ "type": "string", "pattern": "(?=a*b)a" });
    for name in ["patient", "hasty"] {
        site.tool(name, taking(json!({ "list": list, "text": text })));
    }
    site.tool("honest", taking(json!({ "text": { "pattern": "^(?!\\.)[a-z.]+@[a-z]+$" } })));
    let server = site.http().await;
    let mut ids = Vec::new();
    for _ in 0..8 {
        let params = json!({ "name": "patient_act", "arguments": { "list": slow_strings() } });
        ids.push(server.begin("tools/call", params).await);
    }
    until("the checks to run", async || server.get("/metrics").await.1.contains("toolcell_calls_running 8")).await;
    assert_eq!(server.get("/healthz").await.0, 200);
    server.assert_serves().await;
    assert_eq!(server.call("honest_act", json!({ "text": "a.b@c" })).await.text(), "act");
    assert_has(server.call("honest_act", json!({ "text": ".b@c" })).await.tool_error(), "`text`");
    for arguments in [json!({ "list": slow_strings() }), json!({ "text": "a".repeat(5_000_000) })] {
        assert_has(server.call("hasty_act", arguments).await.fault("timeout"), "`timeout`");
    }

    for id in &ids {
        server.cancel(id).await;
    }
    until("every checker to end", async || server.process.children().is_empty()).await;
}

#[tokio::test]
async fn a_slow_check_of_a_result_ends_at_the_same_deadline() {
    let site = Site::with(&["echo"]).config("components.typed.timeout = '2s'");
    let output = json!({ "type": "object", "additionalProperties": { "items": { "pattern": BACKTRACKING } } });
    site.tool("typed", guests::puppet(json!({ "tools": [{ "output": output }] })));
    let structured = json!({ "list": slow_strings() }).to_string();
    Watched::start(&site).await.call("typed_act", json!({ "structured": structured })).await.fault("timeout");
}

#[tokio::test]
async fn checking_and_decoding_count_against_the_total() {
    let site = Site::with(&["plain"]).config("limits.total-memory = '64MiB'");
    site.tool("checked", taking(json!({ "list": { "type": "array", "minItems": 1 } })));
    let server = site.stdio().await;
    let before = server.process.usage().peak_mib;
    let nested = Value::from(vec![[0]; 750_000]);
    assert_has(server.call("checked_act", json!({ "list": nested })).await.fault("memory"), "`total-memory`");
    let flat = Value::from(vec![""; 1_000_000]);
    assert_has(server.call("plain_total", json!({ "images": flat })).await.fault("memory"), "`total-memory`");
    assert!(server.process.usage().peak_mib < before + 64);
    assert_eq!(server.call("checked_act", json!({ "list": vec![[0]; 10_000] })).await.text(), "act");
}

#[tokio::test]
async fn a_key_that_comes_twice_is_refused() {
    let site = Site::with(&["plain"]);
    site.tool("fast", taking(json!({ "n": { "minimum": 0 } })));
    site.tool("full", taking(json!({ "n": { "exclusiveMinimum": 0 } })));
    let server = site.stdio().await;
    for tool in ["fast_act", "full_act", "plain_divide"] {
        for arguments in [r#"{"n":-1,"n":1}"#, r#"{"n":-1,"\u006e":1}"#, r#"{"deep":[{"n":1,"m":{},"n":1}]}"#] {
            let message = server.call_message(tool, json!("$"));
            server.send_bytes(message.to_string().replace(r#""$""#, arguments)).await;
            assert_has(server.reply_to(&message["id"]).await.tool_error(), "the key `n` twice");
        }
    }
    assert_eq!(server.call("full_act", json!({ "n": 1, "a": { "n": 1 }, "b": [{ "n": "n" }] })).await.text(), "act");
}

#[tokio::test]
async fn data_in_a_schema_is_not_taken_for_a_schema() {
    let site = Site::with(&[]);
    let data = json!({ "$ref": "x" });
    site.tool("exact", taking(json!({ "a": { "const": data }, "b": { "enum": [data] } })));
    let server = site.stdio().await;
    assert_eq!(server.call("exact_act", json!({ "a": data, "b": data })).await.text(), "act");
    server.call("exact_act", json!({ "a": { "$ref": "y" } })).await.tool_error();
}

#[tokio::test]
async fn a_value_outside_an_enum_is_told_the_allowed_ones() {
    let colours = ["red", "orange", "yellow", "green", "blue"];
    let site = Site::with(&[]);
    let properties = json!({
        "plain": { "enum": colours },
        "optional": { "anyOf": [{ "enum": colours }, { "type": "null" }] },
        "documented": { "oneOf": colours.map(|colour| json!({ "const": colour, "description": "" })) },
    });
    site.tool("paint", taking(properties));
    let server = site.stdio().await;
    for field in ["plain", "optional", "documented"] {
        let error = server.call("paint_act", json!({ field: "mauve" })).await.tool_error();
        assert_has(&error, &format!("`{field}`"));
        colours.iter().for_each(|colour| assert_has(&error, colour));
    }
}

#[tokio::test]
async fn a_checker_converts_types_and_serves_many_calls() {
    let site = Site::with(&[]);
    site.tool("typed", taking(json!({ "n": { "type": "integer" }, "id": { "type": "string", "pattern": "^\\d+$" } })));
    let server = site.serve(Front::Http).await;
    let call =
        |number: u32| server.call("typed_act", json!({ "n": number.to_string(), "id": number, "arguments": true }));
    for (number, reply) in join_all((0..40).map(call)).await.iter().enumerate() {
        assert_eq!(reply.text(), json!({ "n": number, "id": number.to_string(), "arguments": true }).to_string());
    }
    assert!(server.process.children().len() <= std::thread::available_parallelism().unwrap().get());
}

#[tokio::test]
async fn a_checker_that_is_killed_at_rest_is_replaced() {
    let site = Site::with(&[]);
    site.tool("checked", taking(json!({ "text": { "pattern": "^a+$" } })));
    let server = site.stdio().await;
    assert_eq!(server.call("checked_act", json!({ "text": "a" })).await.text(), "act");
    let [checker] = server.process.children()[..] else { panic!("there should be one checker") };
    kill_process(Pid::from_raw(checker as i32).unwrap(), Signal::KILL).unwrap();
    assert_eq!(server.call("checked_act", json!({ "text": "aa" })).await.text(), "act");
}

#[tokio::test]
async fn a_number_is_converted_beside_a_text_that_is_long_for_the_limit() {
    let site = Site::with(&[]).config("limits.memory = '16MiB'");
    site.tool("checked", taking(json!({ "n": { "type": "integer" } })));
    let arguments = json!({ "n": "10", "text": "a".repeat(1 << 20) });
    assert_eq!(site.stdio().await.call("checked_act", arguments).await.text(), "act");
}

#[tokio::test]
async fn a_long_list_that_a_plain_function_returns_counts_against_the_total() {
    let site = Site::with(&[]).config("limits.total-memory = '64MiB'");
    let zeroes = r#"(component
        (core module $m (memory (export "memory") 260)
            (func (export "zeroes") (result i32) (i64.store (i32.const 0) (i64.const 0x003d0900_00000008)) i32.const 0))
        (core instance $i (instantiate $m))
        (func (export "zeroes") (result (list u32)) (canon lift (core func $i "zeroes") (memory (core memory $i "memory")))))"#;
    site.tool("lister", wat::parse_str(zeroes).unwrap());
    assert_has(site.stdio().await.call("lister_zeroes", json!({})).await.fault("memory"), "`total-memory`");
}
