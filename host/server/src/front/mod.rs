//! From bytes to messages and back: who is calling, and how much is held for them.

pub(crate) mod http;
mod message_buffer;
pub(crate) mod stdio;
