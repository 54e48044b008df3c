//! The lock file: which components may be served, and what a model reads of each.

use super::Build;
use crate::config::Digest;
use crate::guest::Listing;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u64,
    pub components: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub digest: Digest,
    /// Where `toolcell add` got it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub imports: Vec<String>,
    pub listing: Listing,
}

impl Pin {
    pub fn of(build: &Build, source: Option<String>) -> Self {
        let description = &build.description;
        Self {
            digest: build.digest.clone(),
            source,
            imports: description.imports.clone(),
            listing: description.listing.clone(),
        }
    }
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, components: BTreeMap::new() }
    }
}

impl Lock {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        if path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Ok(None);
        }
        let unusable = || {
            format!("the lock file {} cannot be read; restore it, or remove it and run `toolcell lock`", path.display())
        };
        let text = crate::config::read_text(path).with_context(unusable)?;
        let Versioned { version } = serde_json::from_str(&text).with_context(unusable)?;
        ensure!(
            version == VERSION,
            "{} has version {version}, and this toolcell reads version {VERSION}; upgrade toolcell",
            path.display()
        );
        serde_json::from_str(&text).map(Some).with_context(unusable)
    }

    /// Invisible characters are written as escapes, so that a review of the file shows them.
    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)?;
        let text = format!("{}\n", crate::text::visible_json(&json));
        replace_file(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Writes a file that a running server may be reading: it sees the old one or the new one, whole.
/// The file keeps its permissions, since it may be private because of what it holds.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut temporary = builder.tempfile_in(std::path::absolute(path)?.parent().context("it has no folder")?)?;
    if let Ok(old) = path.metadata() {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.write_all(bytes)?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}
