//! The real host, as a component imports it.

mod http;
mod kv;

pub(crate) use crate::bindings::mcp::toolcell::mcp::call::{answer, can_ask, log, meta, progress, state};
pub(crate) use crate::bindings::mcp::toolcell::mcp::caller::{name as caller, time_left};
pub(crate) use crate::bindings::mcp::toolcell::mcp::calls::{CallError, call_tool, list_tools};
pub(crate) use crate::bindings::mcp::toolcell::mcp::changes::{list_changed, resource_updated};
pub(crate) use crate::bindings::mcp::toolcell::mcp::instance::is_new;
pub(crate) use http::send;
pub(crate) use kv::Bucket;

/// Sends a panic's message and place to the host.
pub(crate) fn report_panics() {
    std::panic::set_hook(Box::new(|info| {
        let message = info.payload_as_str().unwrap_or("no message");
        let place = info.location().map(ToString::to_string).unwrap_or_default();
        crate::bindings::mcp::toolcell::mcp::call::panic(&format!("at {place}: {message}"));
    }));
}
