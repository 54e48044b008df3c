//! What can be wrong with a config.

use anyhow::Result;
use std::ops::Range;
use std::path::PathBuf;

/// An error at a known place of the config's text. The rest can be read without the entry that stands there.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Flaw {
    pub(super) span: Range<usize>,
    /// The places of the entries that it puts in doubt too.
    pub(super) others: Vec<Range<usize>>,
    /// It starts with the file and the line.
    pub(super) message: String,
    /// Whether the text is right, and only this machine lacks what it names.
    pub(super) absent: Option<Absent>,
}

/// The config names a variable, a file or a folder that is not there.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Absent {
    message: String,
    /// The folder whose coming would mend it. The files of secrets are watched anyway.
    pub(super) folder: Option<PathBuf>,
}

impl Absent {
    pub(super) fn value(message: String) -> Self {
        Self { message, folder: None }
    }

    pub(super) fn folder(path: impl Into<PathBuf>, message: String) -> Self {
        Self { message, folder: Some(path.into()) }
    }
}

/// What one component's section names in vain. Reading goes on past these, so that they hide no mistake.
#[derive(Default)]
pub(super) struct Absences(pub(super) Vec<Flaw>);

impl Absences {
    /// Gives `None` for what is absent, and any other error as it is.
    pub(super) fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result.map_err(anyhow::Error::downcast::<Flaw>) {
            Ok(value) => Ok(Some(value)),
            Err(Ok(flaw)) if flaw.absent.is_some() => {
                self.0.push(flaw);
                Ok(None)
            }
            Err(Ok(flaw)) => Err(flaw.into()),
            Err(Err(error)) => Err(error),
        }
    }
}
