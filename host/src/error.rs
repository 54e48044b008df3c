//! The failures that decide how the program ends.

/// A command line that clap accepts and that still makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct UsageError(pub(super) String);

/// A failure that the command has reported in its own way.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub(super) struct Reported;
