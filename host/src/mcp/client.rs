//! What is known of the client behind one request.

use super::revision::Revision;
use crate::guest::Level;
use crate::jsonrpc::Error;
use serde_json::{Map, Value};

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
pub(super) struct Client {
    pub(super) revision: Revision,
    pub(super) abilities: Abilities,
    /// The lowest level that it wants to hear of.
    pub(super) log_level: Option<Level>,
}

/// The questions that it can answer.
#[derive(Clone, Copy, Default)]
pub(super) struct Abilities {
    pub(super) forms: bool,
    pub(super) urls: bool,
    pub(super) sampling: bool,
    pub(super) sampling_tools: bool,
    pub(super) roots: bool,
}

impl Abilities {
    pub(super) fn declared(capabilities: &Map<String, Value>, revision: Revision) -> Self {
        let section = |name| capabilities.get(name).and_then(Value::as_object);
        let (elicitation, sampling) = (section("elicitation"), section("sampling"));
        let has = |section: Option<&Map<_, _>>, key| section.is_some_and(|section| section.contains_key(key));
        let declared = Self {
            // With neither mode named, the capability means forms.
            forms: elicitation.is_some() && (has(elicitation, "form") || !has(elicitation, "url")),
            urls: has(elicitation, "url"),
            sampling: sampling.is_some(),
            sampling_tools: has(sampling, "tools"),
            roots: section("roots").is_some(),
        };
        super::lower::abilities(declared, revision)
    }
}

pub(super) fn parse_level(name: &str) -> Result<Level, Error> {
    let level = LEVELS.iter().find(|(_, known)| *known == name).map(|(level, _)| *level);
    level.ok_or_else(|| {
        Error::invalid_params(format!("a log level is one of: {}", LEVELS.map(|(_, name)| name).join(", ")))
    })
}

pub(super) fn level_name(level: Level) -> &'static str {
    LEVELS[level as usize].1
}
