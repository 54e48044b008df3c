//! A stand-in for the host in native tests. Each test thread has its own.
//!
//! ```
//! use toolcell_sdk::{ask, testing};
//!
//! assert!(ask::model("capital", "What is the capital of France?", 10).unwrap_err().is_input_required());
//! testing::answer("capital", toolcell_sdk::serde_json::json!({ "content": { "text": "Paris" } }));
//! assert_eq!(ask::model("capital", "What is the capital of France?", 10).unwrap(), "Paris");
//! ```

pub(crate) mod host;

use crate::call::Level;
use crate::http::{Request, Response};
use host::HOST;
use serde_json::{Value, json};
use std::rc::Rc;

/// Something that the code under test told the host.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// [`crate::call::progress`].
    #[non_exhaustive]
    #[expect(missing_docs, reason = "they are the function's parameters")]
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    /// [`crate::call::log`].
    #[non_exhaustive]
    #[expect(missing_docs, reason = "they are the function's parameters")]
    Log { level: Level, data: Value },
    /// A list changed: `tools`, `prompts` or `resources`.
    ListChanged(String),
    /// [`crate::changes::resource_updated`].
    ResourceUpdated(String),
}

/// The events since the last call of this function.
pub fn events() -> Vec<Event> {
    HOST.with_borrow_mut(|host| std::mem::take(&mut host.events))
}

/// Gives the client's whole result for the question with this key.
pub fn answer(key: &str, result: Value) {
    HOST.with_borrow_mut(|host| host.answers.insert(key.to_owned(), result.to_string()));
}

/// Has the user fill in the form with this key.
pub fn fill_in(key: &str, content: Value) {
    answer(key, json!({ "action": "accept", "content": content }));
}

/// Ends a round as the host would, so that [`crate::ask::kept`] works. Gives the keys of the open questions.
pub fn next_round() -> Vec<String> {
    let round = crate::ask::take_round();
    HOST.with_borrow_mut(|host| host.state = round.state);
    round.questions.into_iter().map(|(key, _)| key).collect()
}

/// Answers the requests of [`crate::http`].
pub fn serve_http(server: impl Fn(&Request) -> Response + 'static) {
    HOST.with_borrow_mut(|host| host.server = Some(Rc::new(server)));
}

/// Offers a tool to [`crate::calls`]. It takes the arguments, and gives a whole result.
///
/// ```
/// use toolcell_sdk::{calls, serde_json::json, testing};
///
/// testing::offer_tool("math_double", |given| json!({ "structuredContent": given["n"].as_i64().map(|n| 2 * n) }));
/// assert_eq!(calls::call("math_double", json!({ "n": 2 })).unwrap()["structuredContent"], 4);
/// assert_eq!(calls::call("math_halve", json!({})).unwrap_err().kind, "not-found");
/// ```
pub fn offer_tool(name: &str, tool: impl Fn(Value) -> Value + 'static) {
    HOST.with_borrow_mut(|host| host.tools.insert(name.to_owned(), Rc::new(tool)));
}
