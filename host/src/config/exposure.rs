//! Refuses a folder grant that would hand a guest the host itself.

use super::{ComponentName, Settings, Store, cache_dir, lock_path};
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAX_LINKS: usize = 8;

/// The files that the host trusts or keeps to itself.
pub(super) struct Assets<'a> {
    pub(super) secret_files: &'a BTreeSet<PathBuf>,
    pub(super) audit_file: Option<&'a Path>,
    pub(super) store: &'a Store,
    pub(super) tools: &'a [PathBuf],
    pub(super) config_file: Option<&'a Path>,
    pub(super) signature_files: &'a [PathBuf],
    pub(super) ca_file: Option<&'a Path>,
}

pub(super) fn check(components: &BTreeMap<ComponentName, Arc<Settings>>, assets: &Assets) -> Result<()> {
    let mut folders = components.values().flat_map(|settings| &settings.folders).peekable();
    if folders.peek().is_none() {
        return Ok(());
    }
    let mut unreadable: Vec<_> = assets.secret_files.iter().map(|file| ("a secret's file", file.clone())).collect();
    unreadable.push(("the host's memory and environment", "/proc/self".into()));
    unreadable.extend(assets.audit_file.map(|file| ("the audit file", file.to_owned())));
    if let Store::Sqlite(Some(path)) = assets.store
        && components.values().any(|settings| settings.keyvalue.is_some())
    {
        unreadable.push(("the key-value store", path.clone()));
    }

    let mut unwritable = Vec::new();
    for tools in assets.tools {
        unwritable.push(("the tools", tools.clone()));
        let links =
            tools.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_symlink());
        unwritable.extend(links.filter(|link| !link.is_dir()).map(|link| ("a tool", link)));
    }
    if let Some(file) = assets.config_file {
        unwritable.extend([("the config", file.to_owned()), ("the lock file", lock_path(file))]);
    }
    unwritable.extend(assets.ca_file.map(|file| ("`ca-file`", file.to_owned())));
    unwritable.extend(assets.signature_files.iter().map(|file| ("a file of [signatures]", file.clone())));
    unwritable.extend(std::env::current_exe().map(|program| ("toolcell itself", program)));
    let cache = cache_dir();
    unwritable.extend(cache.clone().map(|cache| ("the cache of compiled code", cache)));

    for folder in folders {
        let off_limits = unreadable.iter().chain(unwritable.iter().filter(|_| folder.write));
        for (what, path) in off_limits {
            let is_inside_cache = Some(path) == cache.as_ref() && folder.host.starts_with(real(path));
            if is_inside_cache || leads_through(path, &folder.host, MAX_LINKS) {
                let access = if folder.write { "write" } else { "read" };
                let (place, folder, path) = (&folder.place, folder.host.display(), path.display());
                bail!("{place}: a {access} grant on {folder} covers {what} ({path}); grant a folder that does not");
            }
        }
    }
    Ok(())
}

/// Whether `path` ends in `folder`, or gets where it does by a link that lies in `folder`.
fn leads_through(path: &Path, folder: &Path, links_left: usize) -> bool {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let by_link = |step: &Path| {
        let (parent, target) = (real(step.parent()?), step.read_link().ok()?);
        let onward = parent.join(target).join(path.strip_prefix(step).ok()?).components().collect::<PathBuf>();
        Some(parent.starts_with(folder) || (links_left > 0 && leads_through(&onward, folder, links_left - 1)))
    };
    real(&path).starts_with(folder) || path.ancestors().filter_map(by_link).any(|does| does)
}

/// Canonical as far as the path exists.
fn real(path: &Path) -> PathBuf {
    let from = |ancestor: &Path| Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?));
    path.ancestors().find_map(from).unwrap_or_else(|| path.to_owned())
}
