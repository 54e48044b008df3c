//! One task, as the store holds it and as a client sees it.

use crate::catalog::Item;
use crate::config::Caller;
use crate::jsonrpc::{Error, Writer, code};
use crate::mcp::rounds::AnswerKind;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, json};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use toolcell_core::{ComponentName, FaultKind, text};

const POLL_INTERVAL_MS: u64 = 1000;

/// Its times are in milliseconds of Unix time.
#[derive(Serialize, Deserialize)]
pub(in crate::mcp) struct Task {
    component: String,
    tool: String,
    created: u64,
    updated: u64,
    /// The store keeps it until then at least.
    expires: u64,
    pub(super) message: Option<String>,
    pub(in crate::mcp) questions: BTreeMap<String, OpenQuestion>,
    ending: Option<Ending>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::mcp) struct OpenQuestion {
    pub(in crate::mcp) kind: AnswerKind,
    pub(super) params: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::mcp) enum Ending {
    /// The tool's result, which may have `isError`.
    Completed(Box<RawValue>),
    /// A JSON-RPC error, and its message.
    Failed(Box<RawValue>, String),
    Cancelled,
}

impl Ending {
    pub(in crate::mcp) fn failed(error: &Error) -> Self {
        Self::Failed(to_raw_value(error).expect("an error is JSON"), text::line(&error.message, 1000))
    }

    pub(super) fn size(&self) -> usize {
        if let Self::Completed(json) | Self::Failed(json, _) = self { json.get().len() } else { 0 }
    }
}

impl Task {
    pub(super) fn new(item: &Item) -> Self {
        let (component, tool, created) = (item.owner().to_string(), item.name().into(), now());
        let questions = BTreeMap::new();
        Self { component, tool, created, updated: created, expires: created, message: None, questions, ending: None }
    }

    /// A caller that has lost the right to a tool has lost its results too.
    pub(in crate::mcp) fn is_for(&self, caller: &Caller) -> bool {
        caller.may_use(&ComponentName::from_key(&self.component), &self.tool)
    }

    pub(in crate::mcp) fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// The form for a store that will keep it for `ttl` from now.
    pub(super) fn stored(&mut self, ttl: Duration) -> Vec<u8> {
        self.updated = now();
        self.expires = self.updated + ttl.as_millis() as u64;
        serde_json::to_vec(self).expect("a task is JSON")
    }

    pub(super) fn ended(&self, ending: Ending) -> Self {
        let (component, tool) = (self.component.clone(), self.tool.clone());
        Self { component, tool, message: None, questions: BTreeMap::new(), ending: Some(ending), ..*self }
    }

    /// An ending that is no fault of the guest's.
    pub(super) fn host_failure(&self, why: String) -> Ending {
        let data = json!({ "kind": FaultKind::Host.as_str(), "component": self.component, "tool": self.tool });
        Ending::failed(&Error::new(code::INTERNAL_ERROR, why).with_data(data))
    }

    /// About how long it is as JSON.
    pub(in crate::mcp) fn size(&self) -> usize {
        let questions = self.questions.values().map(|question| question.params.get().len());
        self.ending.iter().map(Ending::size).chain(questions).sum()
    }

    /// Writes the members that a result about it has.
    pub(in crate::mcp) fn write(&self, id: &str, out: &mut Writer) {
        let time = |millis| humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + Duration::from_millis(millis));
        out.key("taskId").string(id);
        out.key("createdAt").string(&time(self.created).to_string());
        out.key("lastUpdatedAt").string(&time(self.updated).to_string());
        out.key("ttlMs").value(&self.expires.saturating_sub(self.created).into());
        out.key("pollIntervalMs").value(&POLL_INTERVAL_MS.into());
        let (status, message) = match &self.ending {
            Some(Ending::Completed(result)) => {
                out.key("result").raw(result.get());
                ("completed", None)
            }
            Some(Ending::Failed(error, message)) => {
                out.key("error").raw(error.get());
                ("failed", Some(message))
            }
            Some(Ending::Cancelled) => ("cancelled", None),
            None if self.questions.is_empty() => ("working", self.message.as_ref()),
            None => {
                let request = |it: &OpenQuestion| json!({ "method": it.kind.method(), "params": it.params });
                let requests: Map<_, _> = self.questions.iter().map(|(key, it)| (key.clone(), request(it))).collect();
                out.key("inputRequests").value(&requests.into());
                ("input_required", None)
            }
        };
        out.key("status").string(status);
        message.inspect(|message| out.key("statusMessage").string(message));
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
