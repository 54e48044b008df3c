//! Servers in typed languages write `null` for the members that they leave out, which MCP's schema does not allow.

use super::exchange::parse_result;
use crate::instance::GuestCall;
use serde_json::Value;
use toolcell_core::Fault;

/// What these hold is the guest's own, so a `null` there may mean something.
const FREE_FORM: [&str; 4] = ["structuredContent", "inputSchema", "outputSchema", "_meta"];

pub(super) fn remove(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.iter_mut().filter(|(key, _)| !FREE_FORM.contains(&key.as_str())).for_each(|(_, it)| remove(it));
        }
        _ => {}
    }
}

pub(super) fn remove_from_text(call: &GuestCall, json: String) -> Result<String, Fault> {
    if !json.contains("null") {
        return Ok(json);
    }
    let (mut value, _memory) = parse_result(call, &json)?;
    remove(&mut value);
    Ok(value.to_string())
}
