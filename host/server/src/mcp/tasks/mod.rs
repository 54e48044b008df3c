//! The tasks extension: a call that goes on after its request has been answered.
//!
//! A [`Promotion`] decides when a call becomes a task. From then on a [`RunningTask`] stands in for its client. All that
//! the client reads or says of it passes through the [`TaskStore`], so any replica can answer for it.

mod promotion;
mod running;
mod store;
mod task;

pub(super) use promotion::Promotion;
pub(super) use running::RunningTask;
pub(super) use store::TaskStore;
pub(super) use task::{Ending, Task};
