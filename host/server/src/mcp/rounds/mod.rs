//! Input rounds, in the form that each era gives them.
//!
//! A stateless client takes the questions away, and comes back with the answers and a signed [`state`]. To an older
//! client the host sends requests of its own, and [`ask`]s until it has the answers.

mod ask;
mod questions;
mod state;

pub(super) use ask::ask_in_session;
pub(super) use questions::{AnswerKind, adapt_to_client, parse_responses};
pub(super) use state::Binding;
