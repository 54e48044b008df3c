//! Servers in typed languages write `null` for the members that they leave out, which MCP's schema does not allow.

use serde_json::Value;
use toolcell_core::{CallScope, Fault, Reservation, json};

/// What these hold is the guest's own, so a `null` there may mean something.
const FREE_FORM: [&str; 5] = ["structuredContent", "inputRequests", "inputSchema", "outputSchema", "_meta"];

fn remove(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.iter_mut().filter(|(key, _)| !FREE_FORM.contains(&key.as_str())).for_each(|(_, it)| remove(it));
        }
        _ => {}
    }
}

/// Parses a result into a tree without them, which is paid for first.
pub(super) fn parse(scope: &CallScope, json: &str) -> Result<(Value, Reservation), Fault> {
    let memory = scope.memory.reserve(json::Extent::of(json.as_bytes()).tree_size())?;
    let mut value = json::parse(json).map_err(|error| Fault::invalid_result(json::reason(&error)))?;
    remove(&mut value);
    Ok((value, memory))
}

pub(super) fn remove_from_text(scope: &CallScope, json: String) -> Result<String, Fault> {
    if json.contains("null") { Ok(parse(scope, &json)?.0.to_string()) } else { Ok(json) }
}
