//! A response as bytes, and what a front must know about it.

use super::revision::Revision;
use crate::budget::Charge;
use crate::jsonrpc::{self, Error, Id, code};
use futures_util::{Stream, StreamExt};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

pub(super) const HEADER_MISMATCH: i64 = -32020;
pub(super) const MISSING_CAPABILITY: i64 = -32021;
pub(super) const UNSUPPORTED_VERSION: i64 = -32022;

pub struct Reply {
    pub bytes: Vec<u8>,
    pub verdict: Verdict,
}

/// Decides the HTTP status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// With a result, or with an error of the method's own.
    Answered,
    Malformed,
    NoSuchMethod,
    /// Worth another try after this many seconds.
    Throttled(u64),
    Busy,
}

pub(super) struct Refusal {
    pub(super) error: Error,
    pub(super) verdict: Verdict,
}

impl Refusal {
    pub(super) fn malformed(error: Error) -> Self {
        Self { error, verdict: Verdict::Malformed }
    }

    pub(super) fn reply(self, id: Option<&Id>) -> Reply {
        Reply { bytes: jsonrpc::failure(id, &self.error), verdict: self.verdict }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let verdict = match error.code {
            HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION => Verdict::Malformed,
            code::UNAVAILABLE => Verdict::Busy,
            _ => Verdict::Answered,
        };
        Self { error, verdict }
    }
}

impl Reply {
    /// The replies to a batch. They wait for one another in memory, and `held` pays for that.
    pub(super) async fn batch(replies: impl Stream<Item = (Option<Id>, Self)>, mut held: Charge) -> Option<Self> {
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
            Self { bytes, verdict: Verdict::Answered }
        })
    }
}

#[derive(serde::Serialize)]
pub(super) struct ServerInfo {
    name: &'static str,
    version: &'static str,
}

pub(super) const SERVER_INFO: ServerInfo = ServerInfo { name: "toolcell", version: env!("CARGO_PKG_VERSION") };

/// A `result`, with what its revision adds to every one.
pub(super) struct Body<'a, T> {
    pub(super) revision: Revision,
    pub(super) members: &'a Map<String, Value>,
    /// One more member, which is JSON text already.
    pub(super) verbatim: Option<(&'static str, T)>,
}

impl<T: Serialize> Serialize for Body<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Meta<'a> {
            #[serde(rename = "io.modelcontextprotocol/serverInfo")]
            server: ServerInfo,
            #[serde(flatten)]
            others: Option<&'a Value>,
        }

        let (mut map, is_stateless) = (out.serialize_map(None)?, self.revision.is_stateless());
        let (mut meta, mut has_type) = (None, false);
        for (key, value) in self.members {
            has_type |= key == "resultType";
            if is_stateless && key == "_meta" {
                meta = Some(value);
            } else {
                map.serialize_entry(key, &jsonrpc::Bulk(value))?;
            }
        }
        if let Some((key, value)) = &self.verbatim {
            map.serialize_entry(key, value)?;
        }
        if is_stateless {
            if !has_type {
                map.serialize_entry("resultType", "complete")?;
            }
            map.serialize_entry("_meta", &Meta { server: SERVER_INFO, others: meta })?;
        }
        map.end()
    }
}
