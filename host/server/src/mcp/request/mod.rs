//! One request: its params, the client behind it, and its reply.

pub(super) mod header_check;
mod identify;
pub(super) mod params;
mod progress;
mod received;
mod reply;

pub(super) use identify::DISCOVER;
pub(super) use progress::Progress;
pub(super) use received::{Handled, Received, Request};
pub(super) use reply::{MISSING_CAPABILITY, Refusal, SERVER_INFO, host_fault, write_content, write_members};
pub(crate) use reply::{Reply, ReplyStatus};
