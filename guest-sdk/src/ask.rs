//! Questions for the user, the client's model or the client itself.
//!
//! No instance waits for an answer. The first time, each function here returns an error that `?`
//! carries out of your function; the host then asks the client and **runs your function again from
//! the top**, and this time the same `key` gives the answer. So ask first and act afterwards.
//!
//! ```
//! use toolcell_sdk::{Result, ask, data, tool};
//!
//! #[data]
//! struct Name {
//!     name: String,
//! }
//!
//! /// Greets the user.
//! #[tool]
//! fn greet() -> Result<String> {
//!     let Name { name } = ask::form("name", "Who are you?")?.accepted()?;
//!     Ok(format!("Hello, {name}!"))
//! }
//! ```
//!
//! Questions that are put before the first `?` reach the client together.

use crate::bindings::types::{InputRequired, Question};
use crate::error::Kind as ErrorKind;
use crate::{Error, Result, host, schema};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::cell::RefCell;

thread_local! {
    static QUESTIONS: RefCell<Vec<(String, Question)>> = const { RefCell::new(Vec::new()) };
    static STATE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// A kind of question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// [`form`].
    Form,
    /// [`url`].
    Url,
    /// [`model`] and [`sample`].
    Sampling,
    /// [`sample`] with `tools`.
    SamplingTools,
    /// [`roots`].
    Roots,
}

/// What the user did with a question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer<T> {
    /// Answered it.
    Accepted(T),
    /// Said no.
    Declined,
    /// Dismissed it.
    Cancelled,
}

impl<T> Answer<T> {
    /// The answer, or an error that says what the user did instead.
    pub fn accepted(self) -> Result<T> {
        match self {
            Self::Accepted(value) => Ok(value),
            Self::Declined => Err("the user declined".into()),
            Self::Cancelled => Err("the user cancelled".into()),
        }
    }
}

/// A folder or file that the client works in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Root {
    /// Where it is.
    pub uri: String,
    /// What the client calls it.
    pub name: Option<String>,
}

/// Whether the operator allows, and the client supports, this kind of question.
pub fn can(kind: Kind) -> bool {
    host::can_ask(match kind {
        Kind::Form => "form",
        Kind::Url => "url",
        Kind::Sampling => "sampling",
        Kind::SamplingTools => "sampling-tools",
        Kind::Roots => "roots",
    })
}

/// Shows the user a form with the fields of `T`: strings, numbers, booleans and enums.
pub fn form<T: DeserializeOwned + JsonSchema>(key: &str, message: &str) -> Result<Answer<T>> {
    form_with_schema(key, message, schema::form_schema::<T>())
}

/// Shows the user a form with a `requestedSchema` of your own.
pub fn form_with_schema<T: DeserializeOwned>(key: &str, message: &str, schema: Value) -> Result<Answer<T>> {
    elicit(key, json!({ "message": message, "requestedSchema": schema }), |content| {
        crate::arguments::parse(&content.unwrap_or(&json!({})).to_string())
            .map_err(|error| format!("the answer to `{key}` does not fit the form: {}", error.message()).into())
    })
}

/// Sends the user to a page. Needs the `open-urls` grant.
pub fn url(key: &str, message: &str, url: &str) -> Result<Answer<()>> {
    elicit(key, json!({ "mode": "url", "message": message, "url": url }), |_| Ok(()))
}

/// Has the client's model answer `prompt` with text. Needs the `sampling` grant.
pub fn model(key: &str, prompt: &str, max_tokens: u32) -> Result<String> {
    let message = json!({ "role": "user", "content": { "type": "text", "text": prompt } });
    let result = sample(key, json!({ "messages": [message], "maxTokens": max_tokens }))?;
    let content = &result["content"];
    let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    Ok(blocks.iter().filter_map(|block| block["text"].as_str()).collect())
}

/// Sends `sampling/createMessage` with these `params`, and gives its result. Needs the `sampling` grant.
pub fn sample(key: &str, params: Value) -> Result<Value> {
    put(key, Question::Sampling(params.to_string()))
}

/// The client's roots. Needs the `roots` grant.
pub fn roots(key: &str) -> Result<Vec<Root>> {
    Ok(Vec::deserialize(&put(key, Question::Roots)?["roots"])?)
}

/// Keeps a value for the later rounds of this call. The client can read it, but cannot change it.
pub fn keep(state: impl Into<String>) {
    STATE.set(Some(state.into()));
}

/// What an earlier round of this call kept.
pub fn kept() -> Option<String> {
    host::state()
}

fn elicit<T>(key: &str, params: Value, read: impl FnOnce(Option<&Value>) -> Result<T>) -> Result<Answer<T>> {
    let result = put(key, Question::Elicitation(params.to_string()))?;
    match result["action"].as_str() {
        Some("accept") => read(result.get("content")).map(Answer::Accepted),
        Some("decline") => Ok(Answer::Declined),
        _ => Ok(Answer::Cancelled),
    }
}

fn put(key: &str, question: Question) -> Result<Value> {
    if let Some(answer) = host::answer(key) {
        return Ok(serde_json::from_str(&answer)?);
    }
    QUESTIONS.with_borrow_mut(|questions| {
        questions.retain(|(asked, _)| asked != key);
        questions.push((key.to_owned(), question));
    });
    Err(Error(ErrorKind::InputRequired))
}

/// Whether a question has found no answer, whatever became of its error.
pub(crate) fn is_waiting() -> bool {
    QUESTIONS.with_borrow(|questions| !questions.is_empty())
}

/// A kept instance must not ask what an earlier call left unasked.
pub(crate) fn forget_round() {
    QUESTIONS.take();
    STATE.take();
}

/// The questions that found no answer in this round.
pub(crate) fn take_round() -> InputRequired {
    InputRequired { questions: QUESTIONS.take(), state: STATE.take().or_else(kept) }
}
