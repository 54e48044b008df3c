//! A component's cells in a confined process of its own, for `isolation = "process"`.
//!
//! [`Workers`] starts them and bounds their number. [`connection`] is the host's end of one, and [`watchdog`] holds it
//! to its limits from outside. [`call`] is one call as the host sees it. [`child`] is all that runs in the worker.
//! The host trusts nothing in the [`frames`] that come from there.

mod call;
#[cfg(target_os = "linux")]
mod child;
mod connection;
pub mod frames;
mod kept;
mod launch;
mod pool;
mod watchdog;
mod wire;

pub use call::WorkerCall;
#[cfg(target_os = "linux")]
pub use child::run;
pub use connection::Lease;
pub use kept::RemoteCell;
pub use pool::{Eviction, NoWorker, Workers};

#[cfg(not(target_os = "linux"))]
pub fn run(_: crate::config::Limits) -> anyhow::Result<()> {
    anyhow::bail!("only Linux has workers")
}
