//! A guest's questions as requests to a client, and the answers that fit them.

use crate::invoke::{MAX_ROUND_BYTES, Unanswered};
use crate::jsonrpc::Error;
use crate::mcp::revisions::{Client, lower};
use crate::outcome::Question;
use crate::schema::McpType;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use toolcell_core::json::{self, Extent};

pub(super) const MAX_NODES: usize = 100_000;

/// What a question takes for an answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::mcp) enum AnswerKind {
    Elicitation,
    Sampling,
    Roots,
}

impl AnswerKind {
    pub(super) const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    /// The kind of answer that a question needs, and the `params` of its request.
    pub(in crate::mcp) fn split(question: Question) -> (Self, Value) {
        match question {
            Question::Form(params) | Question::Visit(params) => (Self::Elicitation, params),
            Question::Sampling(params) => (Self::Sampling, params),
            Question::Roots => (Self::Roots, json!({})),
        }
    }

    pub(in crate::mcp) fn method(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }

    /// Gives the answer as the guest will get it, if it is of this kind.
    pub(in crate::mcp) fn check(self, answer: &Value) -> Result<Box<RawValue>, String> {
        match self {
            Self::Elicitation => McpType::ElicitationAnswer.check(answer),
            Self::Sampling => McpType::SamplingAnswer.check(answer),
            Self::Roots => McpType::RootsAnswer.check(answer),
        }?;
        to_raw_value(answer).map_err(|error| error.to_string())
    }
}

/// Lowers a question to the client's revision, or says what the client lacks for it.
pub(in crate::mcp) fn adapt_to_client(question: &mut Question, client: Client) -> Result<(), Unanswered> {
    let able = client.abilities;
    let (is_able, what, needs) = match &*question {
        Question::Form(_) => (able.forms, "forms (elicitation)", json!({ "elicitation": { "form": {} } })),
        Question::Visit(_) => (able.urls, "opening a URL (elicitation)", json!({ "elicitation": { "url": {} } })),
        Question::Sampling(params) if params.get("tools").or(params.get("toolChoice")).is_some() => {
            (able.sampling_tools, "sampling with tools", json!({ "sampling": { "tools": {} } }))
        }
        Question::Sampling(_) => (able.sampling, "sampling", json!({ "sampling": {} })),
        Question::Roots => (able.roots, "roots", json!({ "roots": {} })),
    };
    if !is_able {
        return Err(Unanswered::Unsupported(what, needs));
    }
    lower::question(question, client.revision).map_err(|what| Unanswered::Unsupported(what, needs))
}

/// The answers in a request's `inputResponses`, by their keys.
pub(in crate::mcp) fn parse_responses(json: Option<&str>) -> Result<Map<String, Value>, Error> {
    match parse_answer(json.unwrap_or("{}")) {
        Ok(Value::Object(responses)) => Ok(responses),
        Ok(_) => Err(Error::invalid_params("`inputResponses` must be an object")),
        Err(why) => Err(Error::invalid_params(format!("`inputResponses`: {why}"))),
    }
}

pub(super) fn parse_answer(json: &str) -> Result<Value, String> {
    if json.len() > MAX_ROUND_BYTES || Extent::of(json.as_bytes()).nodes > MAX_NODES {
        return Err(format!("an answer has at most {MAX_ROUND_BYTES} bytes and {MAX_NODES} values"));
    }
    serde_json::from_str(json).map_err(|error| json::reason(&error))
}
