//! The handlers of MCP's methods.

mod calls;
mod current_resources;
mod instructions;
mod lifecycle;
mod lists;
mod peer;
mod results;
mod search;
mod subscriptions;
mod tasks;

pub(super) use calls::{call_tool, complete, get_prompt, read_resource};
pub(super) use lifecycle::{discover, initialize, notice, set_log_level};
pub(super) use lists::list;
pub(super) use subscriptions::{listen, notify_session, subscribe, unsubscribe};
pub(super) use tasks::{cancel_task, get_task, update_task};
