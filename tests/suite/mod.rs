//! The tests, by subject.

mod access;
mod building;
pub(crate) mod cli;
mod guest;
mod isolation;
mod node;
mod operating;
mod protocol;
mod python;
