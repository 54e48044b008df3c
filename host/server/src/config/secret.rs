//! Values that come from the host's environment or from a file.

use super::file::{Either, Source, read_text};
use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use toolcell_core::Secret;

/// Reads from the one source given. A file is noted in `files`, so that no grant can expose it.
pub(super) fn read_secret(
    variable: Option<&str>,
    file: Option<&Path>,
    source: &Source,
    files: &mut Vec<PathBuf>,
) -> Result<Secret> {
    let (text, from) = match (variable, file) {
        (Some(name), None) => {
            let text = std::env::var(name).ok();
            (text.with_context(|| format!("the variable {name} is not set; set it, or remove this"))?, name.to_owned())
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
    Ok(Secret::new(text.trim()))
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
        read_secret(self.from_env.as_deref(), self.from_file.as_deref(), source, files)
    }
}

/// A literal, or where to find the value.
pub(super) type Value = Either<String, Reference>;

impl Value {
    pub(super) fn read(&self, source: &Source, files: &mut Vec<PathBuf>) -> Result<Secret> {
        match self {
            Self::Short(text) => Ok(Secret::new(text)),
            Self::Table(reference) => reference.read(source, files),
        }
    }
}
