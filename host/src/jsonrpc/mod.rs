//! JSON-RPC 2.0 messages.

mod error;
mod id;
mod incoming;
mod outgoing;
mod skim;
mod writer;

pub use error::{Error, code};
pub use id::Id;
pub use incoming::{Incoming, Message, Request, parse, unreadable};
pub use outgoing::{failure, notification, request, success};
pub use skim::Skim;
pub use writer::Writer;
