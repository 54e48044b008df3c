//! The lock file: which components may be served, and what a model reads of each.

use super::Build;
use crate::config::{RewriteLock, Signatures, Signer, followed, replace_file};
use crate::own_files::Package;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use toolcell_core::{ComponentName, Digest, Listing};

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
    /// The package that `toolcell add` has made it of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
    /// Whose signature `toolcell add` has verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<Signer>,
    pub imports: Vec<String>,
    pub listing: Listing,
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

    /// Applies `change` to the file as it is now, or to an empty lock, while no other command can change it.
    pub fn edit(path: &Path, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let _alone = RewriteLock::acquire(path)?;
        let mut lock = Self::read(path)?.unwrap_or_default();
        change(&mut lock)?;
        // Invisible characters are written as escapes, so that a review of the file shows them.
        let text = format!("{}\n", toolcell_core::text::visible_json(&serde_json::to_string_pretty(&lock)?));
        replace_file(&followed(path), text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// What a model may read of the build if there is a lock file, or why the build must not be served.
pub(super) fn pinned_listing(
    lock: Option<&Lock>,
    signatures: &Signatures,
    name: &ComponentName,
    build: &Build,
) -> Result<Option<Listing>, &'static str> {
    let pin = lock.and_then(|lock| lock.components.get(name.as_str()));
    let signer = pin.filter(|pin| pin.digest == build.digest).and_then(|pin| pin.signer.as_ref());
    if !signatures.accepts(name, signer) {
        return Err("the lock file has no signer for it that [signatures] accepts; install it with `toolcell add`");
    }
    match (lock, pin) {
        (None, _) => Ok(None),
        (_, None) => Err("the lock file does not have it; review it with `toolcell lock`"),
        (_, Some(pin)) if pin.digest == build.digest => Ok(Some(pin.listing.clone())),
        _ => Err("it is not the version that the lock file pins; review it with `toolcell lock`"),
    }
}
