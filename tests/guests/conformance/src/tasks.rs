//! No tool here knows of tasks. toolcell.toml says which of them become one at once.

use std::time::Duration;
use toolcell_sdk::serde_json::{Value, json};
use toolcell_sdk::{Result, ask, call, tool};

fn form(key: &str, field: &str, ty: &str) -> Result<Value> {
    let schema = json!({ "type": "object", "properties": { field: { "type": ty } } });
    Ok(ask::form_with_schema::<Value>(key, &format!("Please give `{field}`."), schema)?.accepted()?[field].take())
}

/// Greets someone.
#[tool]
pub(crate) fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

/// Waits, and then gives its label.
#[tool]
pub(crate) fn slow_compute(seconds: u64, label: Option<String>) -> String {
    call::progress(0.0, None, Some("Computing"));
    std::thread::sleep(Duration::from_secs(seconds));
    format!("Computed {}.", label.unwrap_or_default())
}

/// Returns an error after a second.
#[tool]
pub(crate) fn failing_job() -> Result<String> {
    std::thread::sleep(Duration::from_secs(1));
    Err("the job has failed".into())
}

/// Panics.
#[tool]
pub(crate) fn protocol_error_job() {
    panic!("the job has crashed");
}

/// Asks before it pretends to delete a file.
#[tool]
pub(crate) fn confirm_delete(filename: &str) -> Result<String> {
    Ok(format!("{filename}: {}", form("sure", "confirm", "boolean")?))
}

/// Shows two forms at once.
#[tool]
pub(crate) fn multi_input() -> Result<String> {
    let (name, sure) = (form("name", "name", "string"), form("sure", "confirm", "boolean"));
    Ok(format!("{} {}", name?, sure?))
}

/// Asks for a name, and greets it.
#[tool]
pub(crate) fn test_tool_with_task() -> Result<String> {
    Ok(format!("Hello, {}!", form("user_name", "name", "string")?))
}
