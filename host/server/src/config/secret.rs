//! Values that come from the host's environment or from a file.

use super::file::{Either, Source, read_text};
use super::flaw::Absent;
use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use toolcell_core::Secret;

/// Reads from the one source given.
pub(super) fn read_secret(variable: Option<&str>, file: Option<&Path>, source: &Source) -> Result<Secret> {
    let (text, from) = match (variable, file) {
        (Some(name), None) => {
            let text = std::env::var(name).ok();
            let unset = || Absent::value(format!("the variable {name} is not set; set it, or remove this"));
            (text.with_context(unset)?, name.to_owned())
        }
        (None, Some(path)) => {
            let path = source.resolve(path);
            let text = read_text(&path).with_context(|| Absent::value(format!("cannot read {}", path.display())))?;
            (text, path.display().to_string())
        }
        _ => bail!("give one of `from-env` and `from-file`"),
    };
    ensure!(!text.trim().is_empty(), Absent::value(format!("{from} is empty; give it a value, or remove this")));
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
    pub(super) fn read(&self, source: &Source) -> Result<Secret> {
        read_secret(self.from_env.as_deref(), self.from_file.as_deref(), source)
    }
}

/// A literal, or where to find the value.
pub(super) type Value = Either<String, Reference>;

impl Value {
    pub(super) fn read(&self, source: &Source) -> Result<Secret> {
        match self {
            Self::Short(text) => Ok(Secret::new(text)),
            Self::Table(reference) => reference.read(source),
        }
    }
}

/// Every file that the text takes a value from, whether or not that entry is in use. No grant may show one.
pub(super) fn secret_files(table: &toml::Table, source: &Source) -> Vec<PathBuf> {
    let (mut files, mut rest): (_, Vec<_>) = (Vec::new(), table.values().collect());
    while let Some(value) = rest.pop() {
        files.extend(value.get("from-file").and_then(toml::Value::as_str).map(|path| source.resolve(path.as_ref())));
        rest.extend(value.as_array().into_iter().flatten());
        rest.extend(value.as_table().into_iter().flat_map(toml::Table::values));
    }
    files
}
