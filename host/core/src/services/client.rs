//! What a running guest can say to the client, and learn of its request.

use serde::{Deserialize, Serialize};

/// The text of a notice is cut off at this length.
pub const MAX_NOTICE: usize = 16 * 1024;

#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    Progress {
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    Log {
        level: Level,
        json: String,
    },
    /// The text names a list, such as `tools`.
    ListChanged(String),
    ResourceUpdated(String),
    /// An SDK's guest has left work unfinished, and would like to go on after its reply. No client hears of it.
    WorkPending,
}

/// Asks whether a kind of question, such as `form`, would reach the user.
#[derive(Debug, Serialize, Deserialize)]
pub struct CanAsk(pub String);

/// Asks for the `_meta` of the client's request, as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct RequestMeta;

/// Asks for the URIs of the resources whose changes the caller wants to hear of.
#[derive(Debug, Serialize, Deserialize)]
pub struct Subscriptions;

/// The level of a log message, from the lowest to the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl Level {
    pub const NAMED: [(Self, &str); 8] = [
        (Self::Debug, "debug"),
        (Self::Info, "info"),
        (Self::Notice, "notice"),
        (Self::Warning, "warning"),
        (Self::Error, "error"),
        (Self::Critical, "critical"),
        (Self::Alert, "alert"),
        (Self::Emergency, "emergency"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(_, known)| *known == name).map(|(level, _)| *level)
    }

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }
}

impl Notice {
    /// Leaves a little more than the server takes, so the server can tell that the text was too long.
    pub fn shortened(mut self) -> Self {
        if let Self::Progress { message: Some(text), .. }
        | Self::Log { json: text, .. }
        | Self::ListChanged(text)
        | Self::ResourceUpdated(text) = &mut self
        {
            text.truncate(text.ceil_char_boundary(MAX_NOTICE + 1));
        }
        self
    }
}
