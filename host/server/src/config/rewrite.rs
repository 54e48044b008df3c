//! Changes a file that a running server reads, and that another command may be changing too.

use anyhow::{Context, Result};
use same_file::Handle;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

/// While one command has this for a file, any other that wants it waits. So it is held from reading to writing, and
/// never while a person is asked.
pub struct RewriteLock {
    marker: PathBuf,
    _held: Handle,
}

impl RewriteLock {
    /// The file itself cannot be locked, as it is replaced. A marker beside it is, and the system lets go of that if
    /// the command dies.
    pub fn acquire(path: &Path) -> Result<Self> {
        let real = followed(path);
        let marker = real.with_file_name(format!(".{}.busy", real.file_name().unwrap_or_default().display()));
        let lock = || loop {
            let file = File::options().append(true).read(true).create(true).open(&marker)?;
            file.lock()?;
            let held = Handle::from_file(file)?;
            // The command that had it before may have removed the marker that this one waited for.
            if Handle::from_path(&marker).is_ok_and(|named| named == held) {
                return std::io::Result::Ok(held);
            }
        };
        Ok(Self { _held: lock().with_context(|| format!("cannot write beside {}", path.display()))?, marker })
    }
}

impl Drop for RewriteLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.marker);
    }
}

/// The file that a link points to, so that the link stays one when that is replaced.
pub fn followed(path: &Path) -> PathBuf {
    let not_yet_there =
        |_| path.read_link().map_or_else(|_| path.to_owned(), |target| path.with_file_name("").join(target));
    path.canonicalize().unwrap_or_else(not_yet_there)
}

/// Whoever reads the file meanwhile sees the old one or the new one, whole.
/// The file keeps its permissions, since it may be private because of what it holds.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let builder = &mut tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut temporary = builder.tempfile_in(std::path::absolute(path)?.parent().context("it has no folder")?)?;
    if let Ok(old) = path.metadata() {
        // Only root can keep another user's file theirs, and only root needs to.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()));
        }
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.write_all(bytes)?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}
