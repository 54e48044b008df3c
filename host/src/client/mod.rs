//! The MCP client behind `list` and `call`.

mod connection;
mod notices;
mod user;

pub(super) use connection::{Client, Options, explain};
