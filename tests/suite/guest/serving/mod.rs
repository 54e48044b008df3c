//! A call among others: whose it is, how it is found, and what is left of it.

pub(crate) mod callers;
mod commands;
mod live;
mod observing;
mod search;
pub(crate) mod traces;
