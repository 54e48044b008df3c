//! Threads, child processes, memory, and the shares of them that components and callers get.

#[cfg(target_os = "linux")]
pub mod allocator;
mod bounded;
mod budget;
pub mod child_process;
pub mod confinement;
pub(crate) mod failpoint;
pub mod lane;
mod random;
mod rate;
pub mod scheduling;
mod supervisor;
pub mod system;
pub(crate) mod trimmer;
mod weak_map;

pub use bounded::Bounded;
pub use budget::{Budget, Charge, Reclaim};
pub use random::random_hex;
pub use rate::RateLimiter;
pub use supervisor::Supervisor;
pub use weak_map::WeakMap;
