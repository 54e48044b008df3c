//! Files that are MCP servers themselves. toolcell is their client, with one of three transports.
//!
//! [`message`] writes what the client says, [`received`] reads what a server says, and [`listing`] asks for its lists.
//! [`http`] carries that to a component's HTTP handler, [`stdio`] to a command's standard streams, and [`extism`] to
//! the functions of a plug-in.

pub(crate) mod extism;
pub(super) mod http;
mod listing;
mod message;
mod nulls;
mod received;
pub(crate) mod stdio;
