//! Text for messages, log lines and terminals, much of which a guest or a client chose.

mod escape;
mod words;

pub use escape::{block, line, name, visible_json};
pub use words::{counted, nearest, nearest_first};
