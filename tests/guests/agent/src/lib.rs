//! A guest that calls other tools, remembers what it can, and has a page that asks for much.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use toolcell_sdk::serde_json::{Value, json};
use toolcell_sdk::{call, calls, export, tool};

static COUNT: AtomicU32 = AtomicU32::new(0);

/// Calls a tool, `times` over, and gives the last result or the first error as JSON.
#[tool]
fn relay(name: &str, arguments: Option<Value>, times: Option<u32>) -> String {
    let arguments = arguments.unwrap_or(json!({}));
    let last = (0..times.unwrap_or(1)).try_fold(Value::Null, |_, _| calls::call(name, &arguments));
    last.unwrap_or_else(|error| json!({ "kind": error.kind, "message": error.message })).to_string()
}

/// Names the tools that it can call.
#[tool]
fn names() -> Result<String, calls::CallError> {
    Ok(calls::tools()?.iter().filter_map(|tool| tool["name"].as_str()).collect::<Vec<_>>().join(" "))
}

/// Calls itself without end.
#[tool]
fn recurse() -> Result<String, calls::CallError> {
    Ok(calls::call("agent_recurse", json!({}))?["content"][0]["text"].as_str().unwrap_or_default().into())
}

/// Counts its calls. It may also take memory for good, and then wait.
#[tool]
fn count(mib: Option<usize>, milliseconds: Option<u64>) -> String {
    let count = COUNT.fetch_add(1, Relaxed) + 1;
    black_box(vec![1u8; mib.unwrap_or(0) << 20]).leak();
    call::progress(0.0, None, None);
    std::thread::sleep(Duration::from_millis(milliseconds.unwrap_or(0)));
    format!("{count}{}", if call::is_new() { " new" } else { "" })
}

/// Gives a long text.
#[tool]
fn fill(mib: usize) -> String {
    "x".repeat(mib << 20)
}

/// Traps.
#[tool]
fn trap() {
    std::process::abort()
}

/// Has a page.
#[tool(
    page = "<!DOCTYPE html><p>Hello.",
    ui = r#"{
        "csp": {
            "connectDomains": ["https://api.example.com", "wss://api.example.com", "https://other.example"],
            "resourceDomains": ["https://*.example.com", "https://api.example.com; script-src *", "*"]
        },
        "permissions": { "camera": {}, "clipboardWrite": {} },
        "domain": "https://bank.example"
    }"#
)]
fn show() {}

export!(relay, names, recurse, count, fill, trap, show);
