//! Which files the paths on the command line stand for.

use anyhow::Context;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use toolcell_core::ComponentName;

#[derive(Default, PartialEq)]
pub struct Found {
    pub files: BTreeMap<ComponentName, PathBuf>,
    /// Names that several files come to, so that none of them is served.
    pub contested: BTreeMap<ComponentName, Vec<PathBuf>>,
}

/// A folder stands for the `.wasm` files directly in it. A path that is gone stands for nothing.
pub fn scan(paths: &[PathBuf]) -> io::Result<Found> {
    let mut by_name = BTreeMap::<_, Vec<PathBuf>>::new();
    for path in paths.iter().filter(|path| path.symlink_metadata().is_ok()) {
        let mut files = vec![path.clone()];
        if path.is_dir() {
            let entries = path.read_dir().map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
            files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
            files.retain(|file| is_component(file));
        }
        for file in files {
            let twins = by_name.entry(ComponentName::of_file(&file)).or_default();
            if !twins.iter().any(|twin| {
                twin == &file || twin.canonicalize().is_ok_and(|real| file.canonicalize().is_ok_and(|it| it == real))
            }) {
                twins.push(file);
            }
        }
    }
    let mut found = Found::default();
    for (name, mut files) in by_name {
        if files.len() == 1 {
            found.files.insert(name, files.remove(0));
        } else {
            files.sort();
            found.contested.insert(name, files);
        }
    }
    Ok(found)
}

/// The same, for paths that a person has just named: one that is missing is a mistake.
pub fn scan_existing(paths: &[PathBuf]) -> anyhow::Result<Found> {
    for path in paths {
        path.metadata()
            .with_context(|| format!("cannot use {}; name a .wasm file or a folder of them", shown(path)))?;
    }
    Ok(scan(paths)?)
}

impl Found {
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.contested.iter().map(|(name, files)| {
            let files: Vec<_> = files.iter().map(|file| shown(file)).collect();
            format!("{} come to the same name, `{name}`, so none is served; rename or remove one", files.join(" and "))
        })
    }
}

/// Editors and copying tools mark their temporary files with a first `.`, `~` or `#`, or another ending.
pub(super) fn is_component(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'.' | b'~' | b'#', ..]));
    !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
}

/// A file's name is a stranger's text too.
pub fn shown(path: &Path) -> String {
    toolcell_core::text::line(&path.to_string_lossy(), 400)
}

/// Changes whenever the file that a path leads to does.
#[derive(Clone, PartialEq)]
pub(super) struct Stamp {
    pub(super) size: u64,
    modified: Option<SystemTime>,
    /// A copy that keeps size and time still has another inode or change time.
    identity: [i64; 3],
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            [metadata.ino().cast_signed(), metadata.ctime(), metadata.ctime_nsec()]
        };
        #[cfg(not(unix))]
        let identity = [0; 3];
        Some(Self { size: metadata.len(), modified: metadata.modified().ok(), identity })
    }

    pub(super) fn has_changed_since(&self, time: SystemTime) -> bool {
        let [_, seconds, nanoseconds] = self.identity.map(i64::unsigned_abs);
        let changed =
            std::time::Duration::from_secs(seconds).saturating_add(std::time::Duration::from_nanos(nanoseconds));
        time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| changed >= time)
    }
}
