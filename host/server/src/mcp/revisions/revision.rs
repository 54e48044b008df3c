//! The revisions of MCP, and what a front has to know of them.

use crate::jsonrpc::{Incoming, Message};
use http::{HeaderMap, HeaderName};

pub(in crate::mcp) const INITIALIZE: &str = "initialize";
pub(in crate::mcp) const LISTEN: &str = "subscriptions/listen";
pub(in crate::mcp) static VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::mcp) enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    Nov2025,
    Jul2026,
}

impl Revision {
    /// Newest first.
    const ALL: [Self; 5] = [Self::Jul2026, Self::Nov2025, Self::Jun2025, Self::Mar2025, Self::Nov2024];
    pub(in crate::mcp) const NEWEST: Self = Self::Jul2026;
    pub(in crate::mcp) const NEWEST_WITH_SESSIONS: Self = Self::Nov2025;

    pub(in crate::mcp) fn as_str(self) -> &'static str {
        match self {
            Self::Nov2024 => "2024-11-05",
            Self::Mar2025 => "2025-03-26",
            Self::Jun2025 => "2025-06-18",
            Self::Nov2025 => "2025-11-25",
            Self::Jul2026 => "2026-07-28",
        }
    }

    pub(in crate::mcp) fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == text)
    }

    /// 2024-11-05 has another HTTP transport, which we lack.
    pub(in crate::mcp) fn offered(over_http: bool) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |revision| !over_http || *revision != Self::Nov2024)
    }

    pub(in crate::mcp) fn is_stateless(self) -> bool {
        self >= Self::Jul2026
    }

    pub(in crate::mcp) fn has_batches(self) -> bool {
        self == Self::Mar2025
    }
}

/// What the version that an HTTP request names says of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Era {
    /// Also where it names none.
    Sessions,
    Stateless,
    Unknown,
}

impl Era {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let Some(version) = headers.get(&VERSION_HEADER) else { return Self::Sessions };
        match version.to_str().ok().and_then(|version| Revision::parse(version.trim())) {
            Some(revision) if revision.is_stateless() => Self::Stateless,
            Some(_) => Self::Sessions,
            None => Self::Unknown,
        }
    }
}

pub(crate) fn opens_session(incoming: &Incoming) -> bool {
    is_request_for(incoming, INITIALIZE)
}

/// Whether the request stays open until the client ends it.
pub(crate) fn is_subscription(incoming: &Incoming) -> bool {
    is_request_for(incoming, LISTEN)
}

pub(crate) fn is_tool_call(incoming: &Incoming) -> bool {
    is_request_for(incoming, "tools/call")
}

fn is_request_for(incoming: &Incoming, method: &str) -> bool {
    matches!(incoming, Incoming::One(Message::Request(request)) if request.method == method)
}
