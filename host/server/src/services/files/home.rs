//! The folder in which a server keeps its data. It stands behind its home, and behind what it writes beside its files.

use super::metadata::{FileResult, open_folder};
use super::scratch_folder::ScratchFolder;
use crate::config::servers_folder;
use parking_lot::Mutex;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use toolcell_core::services::files::FileError;
use toolcell_core::{CallScope, ComponentName, Digest, Remedy, WeakMap};

/// The two folders inside it.
pub(super) const FOR_HOME: &str = "home";
pub(super) const FOR_OWN_FILES: &str = "app";
/// Each file or folder counts for this much beside its bytes, so that their number is bounded too.
pub(super) const ENTRY_COST: u64 = 4096;

/// Several instances can have one home, and must count its size together.
static SIZES: LazyLock<WeakMap<PathBuf, Mutex<Option<u64>>>> = LazyLock::new(WeakMap::default);

#[derive(Clone)]
pub(crate) enum Home {
    /// It outlasts restarts and updates. The text is the caller's id, if there is one.
    Lasting(Option<Arc<str>>),
    /// It ends with the instance, whose caller cannot be known again.
    Passing,
}

pub(super) struct HomeFolder {
    pub(super) handle: Arc<File>,
    path: PathBuf,
    /// Its size when it was last measured, and all growth since. Removals show only at the next measurement.
    at_most: Arc<Mutex<Option<u64>>>,
    pub(super) passing: Option<ScratchFolder>,
}

impl HomeFolder {
    pub(super) fn open(home: &Home, component: &ComponentName) -> io::Result<Self> {
        let (path, passing) = match home {
            Home::Passing => ScratchFolder::create().map(|folder| (folder.path.clone(), Some(folder)))?,
            Home::Lasting(caller) => {
                let data = servers_folder(component).ok_or_else(|| io::Error::other("there is no folder for data"))?;
                // An id is any text, and two can differ in their case alone.
                let caller = caller.as_ref().map_or("local".into(), |id| Digest::of(id.as_bytes()).hex().to_owned());
                (data.join(caller), None)
            }
        };
        let builder = &mut fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        [FOR_HOME, FOR_OWN_FILES].iter().try_for_each(|name| builder.recursive(true).create(path.join(name)))?;
        let at_most = SIZES.get_or_insert_with(path.clone(), Mutex::default);
        Ok(Self { handle: open_folder(&path)?.into(), path, at_most, passing })
    }

    /// Enforces `max-home`. `unlinked` gives the size of the open files that have no name any more.
    pub(super) fn grow(&mut self, bytes: u64, unlinked: impl FnOnce() -> u64, scope: &CallScope) -> FileResult {
        let limit = scope.limits().max_home;
        let fits = |size: u64| size.saturating_add(bytes) <= limit.0 as u64;
        let at_most = &mut *self.at_most.lock();
        let size = at_most.filter(|size| fits(*size));
        let size = size.unwrap_or_else(|| measure(&self.path).unwrap_or(u64::MAX).saturating_add(unlinked()));
        *at_most = Some(if fits(size) { size + bytes } else { size });
        if !fits(size) {
            let remedy = Remedy::Grant(format!("max-home = \"{}MiB\"", (limit.0 >> 19).max(1)));
            scope.usage.deny(format!("keeping more than {limit} in its home folder"), remedy);
            return Err(FileError::NoSpace);
        }
        Ok(())
    }
}

/// A tree that is too deep for its paths is an error, and counts as full.
fn measure(root: &Path) -> io::Result<u64> {
    let (mut folders, mut size) = (vec![root.join(FOR_HOME), root.join(FOR_OWN_FILES)], 0_u64);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            let entry = entry?;
            // Another instance of the same caller may just have removed it.
            let Ok(metadata) = entry.metadata() else { continue };
            size = size.saturating_add(ENTRY_COST + if metadata.is_dir() { 0 } else { metadata.len() });
            folders.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    Ok(size)
}
