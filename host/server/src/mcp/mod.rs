//! The protocol: one core that both fronts hand their messages to.
//!
//! [`McpServer`] takes a message in, [`dispatch`] finds its handler among the [`methods`], and the handler's
//! [`request`] makes the reply. Handlers produce the newest revision's form, and [`revisions`] alone knows how older
//! ones differ.

mod connection;
mod dispatch;
mod methods;
mod request;
mod revisions;
mod rounds;
mod server;
mod services;
mod state_signer;
mod task_registry;
mod tasks;
mod tickets;

pub(crate) use connection::{Drain, Exchange, Outbox, Outgoing, Session};
pub(crate) use request::{Reply, ReplyStatus};
pub(crate) use revisions::{Era, is_subscription, is_tool_call, opens_session};
pub(crate) use server::{McpServer, Pending};
