//! A response as bytes, and what a front must know about it.

use crate::jsonrpc::{self, Error, Id, Writer, code};
use crate::mcp::revisions::Revision;
use crate::outcome::{Block, Complete};
use futures_util::{Stream, StreamExt};
use serde_json::{Map, Value, json};
use toolcell_core::{Charge, FaultKind, random_hex};

pub(in crate::mcp) const HEADER_MISMATCH: i64 = -32020;
pub(in crate::mcp) const MISSING_CAPABILITY: i64 = -32021;
pub(in crate::mcp) const UNSUPPORTED_VERSION: i64 = -32022;

pub(crate) struct Reply {
    pub bytes: Vec<u8>,
    pub status: ReplyStatus,
    /// Pays for a large result until it is sent, or until a front pays for it in its own way.
    pub memory: Option<Charge>,
}

/// Decides the HTTP status.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ReplyStatus {
    /// The reply has a result, or an error of the method's own.
    Answered,
    Malformed,
    NoSuchMethod,
    /// It is worth another try after this many seconds.
    Throttled(u64),
    Busy,
    /// A token with these scopes would do.
    LacksScope(std::sync::Arc<str>),
}

pub(in crate::mcp) struct Refusal {
    pub(in crate::mcp) error: Error,
    pub(in crate::mcp) status: ReplyStatus,
}

impl Refusal {
    pub(in crate::mcp) fn malformed(error: Error) -> Self {
        Self { error, status: ReplyStatus::Malformed }
    }

    pub(in crate::mcp) fn reply(self, id: Option<&Id>) -> Reply {
        Reply { bytes: jsonrpc::failure(id, &self.error), status: self.status, memory: None }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.code {
            HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION => ReplyStatus::Malformed,
            code::UNAVAILABLE => ReplyStatus::Busy,
            _ => ReplyStatus::Answered,
        };
        Self { error, status }
    }
}

impl Reply {
    pub(super) fn answered(bytes: Vec<u8>) -> Self {
        Self { bytes, status: ReplyStatus::Answered, memory: None }
    }

    /// The replies to a batch. They wait for one another in memory, and `held` pays for that.
    pub(in crate::mcp) async fn batch(
        replies: impl Stream<Item = (Option<Id>, Self)>,
        mut held: Charge,
    ) -> Option<Self> {
        const NO_ROOM: &str =
            "the call ran, but results of batches may hold only four times `max-output`; send requests one by one";
        let mut bytes = Vec::new();
        let mut replies = std::pin::pin!(replies);
        while let Some((id, mut reply)) = replies.next().await {
            if !held.grow(reply.bytes.len()) && reply.bytes.len() > 2 * NO_ROOM.len() {
                reply.bytes = jsonrpc::failure(id.as_ref(), &Error::new(code::INTERNAL_ERROR, NO_ROOM));
            }
            bytes.push(if bytes.is_empty() { b'[' } else { b',' });
            bytes.append(&mut reply.bytes);
        }
        (!bytes.is_empty()).then(|| {
            bytes.push(b']');
            Self::answered(bytes)
        })
    }
}

pub(in crate::mcp) const SERVER_INFO: &str =
    concat!(r#"{"name":"toolcell","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// Writes the members of a `result`, and those that its revision adds to every one.
pub(in crate::mcp) fn write_members(out: &mut Writer, members: &Map<String, Value>, revision: Revision) {
    if !revision.is_stateless() {
        return out.members(members);
    }
    out.members(members.iter().filter(|(key, _)| *key != "_meta"));
    if !members.contains_key("resultType") {
        out.key("resultType").raw(r#""complete""#);
    }
    out.key("_meta").object(|out| {
        out.key("io.modelcontextprotocol/serverInfo").raw(SERVER_INFO);
        out.members(members.get("_meta").and_then(Value::as_object).into_iter().flatten());
    });
}

/// Writes what a tool's result has beside its other members.
pub(in crate::mcp) fn write_content(out: &mut Writer, result: &Complete) {
    if let Some(content) = &result.content {
        out.key("content").array(content, |out, block| match block {
            Block::Text(text) => out.object(|out| {
                out.key("type").raw(r#""text""#);
                out.key("text").string(text);
            }),
            Block::Other(block) => out.value(block),
        });
    }
    if let Some(json) = &result.structured {
        out.key("structuredContent").raw(json.get());
    }
}

/// The error for a bug of ours. The panic hook has logged where it was.
pub(in crate::mcp) fn host_fault(what: &str) -> Error {
    let incident = random_hex::<8>();
    let kind = FaultKind::Host.as_str();
    tracing::error!(incident, kind, "the host {what} while handling a request; please report this");
    let data = json!({ "kind": kind, "component": null, "tool": null, "incident": incident });
    Error::new(code::INTERNAL_ERROR, "the host failed while handling this request").with_data(data)
}
