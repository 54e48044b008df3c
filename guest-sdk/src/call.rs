//! The request being served: its progress, its log and its `_meta`.

use crate::host;
use serde::Serialize;
use serde_json::{Map, Value};

/// How severe a log message is.
pub use crate::bindings::mcp::toolcell::mcp::call::Level;

/// Reports how far the call has come. `done` must rise from one report to the next.
pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    host::progress(done, total, message);
}

/// Sends text or any serialisable value to the client's log, if the client asked for `level`.
///
/// What a guest prints goes to the operator's log instead.
pub fn log(level: Level, data: impl Serialize) {
    let json = serde_json::to_string(&data).unwrap_or_else(|error| Value::from(error.to_string()).to_string());
    host::log(level, &json);
}

/// The request's `_meta`, without the keys that the protocol owns.
pub fn meta() -> Map<String, Value> {
    serde_json::from_str(&host::meta()).unwrap_or_default()
}

/// The name under which the operator knows the caller, or `None` for an anonymous one.
pub fn caller() -> Option<String> {
    host::caller()
}

/// The time until the call is stopped.
pub fn time_left() -> std::time::Duration {
    std::time::Duration::from_secs_f64(host::time_left())
}

/// False if the operator has set `keep`, and this instance has served an earlier call.
pub fn is_new() -> bool {
    host::is_new()
}
