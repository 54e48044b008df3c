//! The host's own HTTP requests. Those of guests belong to the sandbox.

pub(crate) mod download;
