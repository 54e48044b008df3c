//! Which threads do a call's work, and who owns those that work in the background.

pub mod idle;
pub mod lane;
pub mod scheduling;
mod supervisor;

pub use supervisor::Supervisor;
