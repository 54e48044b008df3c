//! The commands that make, share and call components.

mod examples;
mod installing;
pub(crate) mod projects;
mod registries;
mod remote;
mod sharing;
mod signatures;
