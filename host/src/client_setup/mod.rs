//! Tells an MCP client how to start toolcell.

mod clients;
mod entry;
mod lasting_binary;

pub(crate) use clients::Client;
pub(crate) use entry::Entry;
pub(crate) use lasting_binary::lasting_binary;
