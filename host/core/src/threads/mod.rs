//! Which threads do a call's work, and who owns those that work in the background.

pub mod idle;
pub mod lane;
pub mod scheduling;
mod spin;
mod supervisor;

pub use spin::spin_before_sleep;
pub use supervisor::Supervisor;
