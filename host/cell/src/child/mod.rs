//! Child processes. Each is this very program, started in a [`Role`], and confined before it reads anything.
//!
//! Work that a stranger's bytes drive, and that can be neither interrupted nor bounded from inside a process, runs in
//! such a child. The server can then end it at any moment, and trusts nothing that it sends.
//!
//! [`Launcher`] is the server's end, and [`Parent`] the child's. They speak through one [`channel`].

pub mod channel;
pub mod compiler;
pub mod confinement;
pub mod frames;
mod launcher;
mod parent;
mod role;
#[cfg(target_os = "linux")]
pub mod worker;

pub use launcher::{Child, Launcher, keep_descriptors_from_children};
pub use parent::{MemoryLimit, Parent};
pub use role::Role;
