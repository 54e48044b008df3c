//! The framed form of `Executor`: a component's cells in a confined process of its own.
//!
//! [`Workers`] starts them and bounds their number. [`connection`] is the server's end of one, and [`watchdog`] holds it
//! to its limits from outside. [`call`] is one call as the server sees it. Nothing that a worker sends is trusted.

mod call;
mod connection;
mod launch;
mod pool;
mod watchdog;

pub use call::read_last_frame;
pub(super) use connection::WorkerLease;
pub(super) use pool::Workers;
pub(crate) use pool::{Eviction, Unavailable};
