//! What a front and the protocol share about one client.

mod changes;
mod exchange;
mod outbox;
mod session;

pub(super) use changes::{Change, Changes, Subscriptions};
pub(crate) use exchange::Exchange;
pub(crate) use outbox::{Drain, Outbox, Outgoing};
pub(crate) use session::Session;
pub(super) use session::{Cancellable, OpenQuestion};
