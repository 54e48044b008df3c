//! JSON-RPC 2.0 messages.

mod error;
mod id;
mod id_scanner;
mod incoming;
mod outgoing;
mod writer;

pub use error::{Error, code};
pub use id::Id;
pub use id_scanner::IdScanner;
pub use incoming::{Incoming, Message, Request, parse, unreadable};
pub use outgoing::{failure, notification, request, success};
pub use writer::Writer;
