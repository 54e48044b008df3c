//! The instance of one call, and those that wait between calls.

mod active;
mod call;
mod collector;
mod standby;

pub(crate) use active::{ActiveCell, LinkedModule, Store, export};
pub(crate) use call::{GuestCall, KeptCell};
pub(crate) use collector::Collector;
pub(crate) use standby::Linked;
pub use standby::{prepare_next_instance, tear_down_last_instance};
