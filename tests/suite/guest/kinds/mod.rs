//! Each kind of file, and what it offers.

mod about;
mod apps;
mod code_mode;
mod content;
mod extism;
pub(crate) mod modules;
mod other_hosts;
mod plain;
mod scratch;
