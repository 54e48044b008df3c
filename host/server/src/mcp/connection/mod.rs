//! What a front and the protocol share about one client.

mod changes;
mod exchange;
mod listeners;
mod outbox;
mod session;

pub(in crate::mcp) use changes::Addressed;
pub(super) use changes::{Change, Changes, Subscriptions};
pub(crate) use exchange::Exchange;
pub(in crate::mcp) use listeners::Interest;
pub(crate) use outbox::{Drain, Outbox, Outgoing};
pub(crate) use session::Session;
pub(super) use session::{Cancellable, OpenQuestion};
