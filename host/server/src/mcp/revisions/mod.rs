//! The revisions of MCP, and how they differ.

mod abilities;
mod client;
mod list_cache;
pub(super) mod lower;
mod revision;

pub(super) use abilities::{Abilities, TASKS_EXTENSION};
pub(super) use client::{Client, parse_level};
pub(super) use list_cache::ListCache;
pub(crate) use revision::{Era, is_subscription, is_tool_call, opens_session};
pub(super) use revision::{INITIALIZE, LISTEN, Revision, VERSION_HEADER};
