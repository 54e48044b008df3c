//! What is known of the client behind one request.

use super::{Abilities, Revision};
use crate::guest::Level;
use crate::jsonrpc::Error;

const LEVELS: [(Level, &str); 8] = [
    (Level::Debug, "debug"),
    (Level::Info, "info"),
    (Level::Notice, "notice"),
    (Level::Warning, "warning"),
    (Level::Error, "error"),
    (Level::Critical, "critical"),
    (Level::Alert, "alert"),
    (Level::Emergency, "emergency"),
];

#[derive(Clone, Copy)]
pub(in crate::mcp) struct Client {
    pub(in crate::mcp) revision: Revision,
    pub(in crate::mcp) abilities: Abilities,
    /// The lowest level that it wants to hear of.
    pub(in crate::mcp) log_level: Option<Level>,
}

pub(in crate::mcp) fn parse_level(name: &str) -> Result<Level, Error> {
    let level = LEVELS.iter().find(|(_, known)| *known == name).map(|(level, _)| *level);
    level.ok_or_else(|| {
        Error::invalid_params(format!("a log level is one of: {}", LEVELS.map(|(_, name)| name).join(", ")))
    })
}

pub(in crate::mcp) fn level_name(level: Level) -> &'static str {
    LEVELS[level as usize].1
}
