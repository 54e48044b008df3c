//! The log, on stderr alone.

mod lines;
mod person;
mod setup;
mod spool;

pub(super) use lines::Format;
pub(super) use setup::{start_for_person, start_for_server};
pub(super) use spool::Spool;
