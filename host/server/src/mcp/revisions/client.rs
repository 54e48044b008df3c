//! What is known of the client behind one request.

use super::{Abilities, Revision};
use crate::jsonrpc::Error;
use toolcell_core::services::client::Level;

#[derive(Clone, Copy)]
pub(in crate::mcp) struct Client {
    pub(in crate::mcp) revision: Revision,
    pub(in crate::mcp) abilities: Abilities,
    /// The lowest level that it wants to hear of.
    pub(in crate::mcp) log_level: Option<Level>,
}

pub(in crate::mcp) fn parse_level(name: &str) -> Result<Level, Error> {
    let known = || Level::NAMED.map(|(_, name)| name).join(", ");
    Level::named(name).ok_or_else(|| Error::invalid_params(format!("a log level is one of: {}", known())))
}
