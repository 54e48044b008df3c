//! An outcome on its way from a worker. The host reads it as it reads what any guest returns.

use super::world::bindings::completion::Suggestions;
use super::world::bindings::tools::{ToolOutcome, ToolResult};
use super::world::bindings::{prompts::PromptOutcome, resources::ResourceOutcome, types};
use super::world::{MAX_QUESTIONS, MAX_SUGGESTIONS, Reader};
use super::{Block, Complete, Failure, Input, Question, RoundOutcome};
use crate::config::Limits;
use crate::runtime::Bounded;
use crate::sandbox::{CallScope, Fault};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MAX_BLOCKS: usize = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub enum RelayedOutcome {
    Tool {
        content: Bounded<RelayedBlock, MAX_BLOCKS>,
        structured: Option<String>,
        is_error: bool,
        extra: Option<String>,
    },
    Suggestions {
        values: Bounded<String, MAX_SUGGESTIONS>,
        total: Option<u32>,
        has_more: bool,
    },
    /// Any other result, as JSON.
    Other(String),
    /// Each question is a key and a request in JSON.
    InputRequired {
        questions: Bounded<(String, String), MAX_QUESTIONS>,
        state: Option<String>,
    },
    NotFound,
    InvalidParams(String),
    Internal(String),
    /// An error with a code, as JSON.
    Error(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum RelayedBlock {
    Text(String),
    Json(String),
}

impl RelayedOutcome {
    /// The worker has held the guest to `max-output`. Base64, escapes and the copy of a structured result as text then
    /// make it longer, so this is the bound on a worker that lies.
    pub fn max_size(limits: &Limits) -> usize {
        limits.max_output.0.saturating_mul(3).saturating_add(1 << 20)
    }

    pub fn of(outcome: RoundOutcome, input: &Input) -> Self {
        match outcome {
            RoundOutcome::Complete(result) => Self::of_result(result, input),
            RoundOutcome::InputRequired(round) => Self::InputRequired {
                questions: round.questions.into_iter().map(|(key, question)| (key, request_of(question))).collect(),
                state: round.state,
            },
            RoundOutcome::Failed(Failure::NotFound) => Self::NotFound,
            RoundOutcome::Failed(Failure::InvalidParams(message)) => Self::InvalidParams(message),
            RoundOutcome::Failed(Failure::Internal(message)) => Self::Internal(message),
            RoundOutcome::Failed(Failure::Other { code, message, data }) => {
                let mut error = json!({ "code": code, "message": message });
                if let Some(data) = data {
                    error["data"] = data;
                }
                Self::Error(error.to_string())
            }
        }
    }

    fn of_result(result: Complete, input: &Input) -> Self {
        let Complete { content, structured, mut members, .. } = result;
        match input {
            Input::Tool(_) => {
                let block = |block| match block {
                    Block::Text(text) => RelayedBlock::Text(text),
                    Block::Other(other) => RelayedBlock::Json(other.to_string()),
                };
                let is_error = members.get("isError") == Some(&Value::Bool(true));
                if is_error {
                    members.shift_remove("isError");
                }
                Self::Tool {
                    content: content.into_iter().flatten().map(block).collect(),
                    structured: structured.map(|json| Box::<str>::from(json).into()),
                    is_error,
                    extra: (!members.is_empty()).then(|| Value::Object(members).to_string()),
                }
            }
            Input::Completion { .. } => {
                let Suggestions { values, total, has_more } = super::http_server::suggestions(&members["completion"]);
                Self::Suggestions { values: Bounded(values), total, has_more }
            }
            _ => Self::Other(Value::Object(members).to_string()),
        }
    }

    /// `size` is the length of the frame that it came in.
    pub fn read(self, input: &Input, scope: &CallScope, size: usize) -> Result<RoundOutcome, Fault> {
        let reader = Reader::new(scope, size)?.up_to(Self::max_size(scope.limits()));
        match (self, input) {
            (Self::Tool { content, structured, is_error, extra }, Input::Tool(_)) => {
                let block = |block| match block {
                    RelayedBlock::Text(text) => types::Content::Text(text),
                    RelayedBlock::Json(json) => types::Content::Json(json),
                };
                let content = content.0.into_iter().map(block).collect();
                reader.tool(ToolOutcome::Complete(ToolResult { content, structured, is_error, extra }))
            }
            (Self::Suggestions { values, total, has_more }, Input::Completion { .. }) => {
                reader.suggestions(Ok(Suggestions { values: values.0, total, has_more }))
            }
            (Self::Other(json), Input::Prompt(_)) => reader.prompt(PromptOutcome::Json(json)),
            (Self::Other(json), Input::Resource { .. }) => reader.resource(ResourceOutcome::Json(json)),
            (Self::Other(json), Input::ResourceList) => reader.listed_resources(&json),
            (Self::InputRequired { questions, state }, Input::Tool(_) | Input::Prompt(_) | Input::Resource { .. }) => {
                let questions = questions.0.into_iter().map(|(key, json)| (key, types::Question::Json(json))).collect();
                reader.input_required(types::InputRequired { questions, state })
            }
            (Self::NotFound, _) => reader.failure(types::Failure::NotFound),
            (Self::InvalidParams(message), _) => reader.failure(types::Failure::InvalidParams(message)),
            (Self::Internal(message), _) => reader.failure(types::Failure::Internal(message)),
            (Self::Error(json), _) => reader.failure(types::Failure::Json(json)),
            _ => Err(Fault::invalid_result("it answers another kind of request")),
        }
    }
}

fn request_of(question: Question) -> String {
    let (method, params) = match question {
        Question::Form(params) | Question::Visit(params) => ("elicitation/create", params),
        Question::Sampling(params) => ("sampling/createMessage", params),
        Question::Roots => ("roots/list", Value::Null),
    };
    json!({ "method": method, "params": params }).to_string()
}
