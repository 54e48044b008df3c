//! The MCP client behind `list` and `call`.

mod connection;
mod notices;
mod unreadable;
mod user;

pub(super) use connection::{Client, Options, explain};
