//! The commands that make, share and call components.

mod connecting;
mod examples;
mod granting;
mod installing;
mod logs;
pub(crate) mod projects;
mod registries;
mod remote;
mod sharing;
mod signatures;
