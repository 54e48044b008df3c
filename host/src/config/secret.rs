//! Values that come from the host's environment or from a file.

use super::file::{Either, Source, read_text};
use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::fmt;
use std::path::{Path, PathBuf};

/// Text that no log or error may show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(pub(super) String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Reads from the one source given. A file is noted in `files`, so that no grant can expose it.
    pub(super) fn read(
        variable: Option<&str>,
        file: Option<&Path>,
        source: &Source,
        files: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let (text, from) = match (variable, file) {
            (Some(name), None) => {
                let text = std::env::var(name).ok();
                (
                    text.with_context(|| format!("the variable {name} is not set; set it, or remove this"))?,
                    name.to_owned(),
                )
            }
            (None, Some(path)) => {
                let path = source.resolve(path);
                let text = read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
                files.push(path.clone());
                (text, path.display().to_string())
            }
            _ => bail!("give one of `from-env` and `from-file`"),
        };
        ensure!(!text.trim().is_empty(), "{from} is empty; give it a value, or remove this");
        Ok(Self(text.trim().to_owned()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(secret)")
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Reference {
    /// A variable of the host's environment.
    from_env: Option<String>,
    /// A file that holds the value.
    from_file: Option<PathBuf>,
}

impl Reference {
    pub(super) fn read(&self, source: &Source, files: &mut Vec<PathBuf>) -> Result<Secret> {
        Secret::read(self.from_env.as_deref(), self.from_file.as_deref(), source, files)
    }
}

/// A literal, or where to find the value.
pub(super) type Value = Either<String, Reference>;

impl Value {
    pub(super) fn read(&self, source: &Source, files: &mut Vec<PathBuf>) -> Result<Secret> {
        match self {
            Self::Short(text) => Ok(Secret(text.clone())),
            Self::Table(reference) => reference.read(source, files),
        }
    }
}
