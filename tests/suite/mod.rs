//! The tests, by subject.

mod access;
mod cli;
mod guest;
mod isolation;
mod operating;
mod protocol;
