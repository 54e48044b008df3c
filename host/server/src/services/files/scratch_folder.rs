//! A private folder among the system's temporary files, which does not outlive its owner.
//!
//! The owner holds a lock on it. So a folder whose lock can be taken was left by a process that was killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use toolcell_core::random_hex;

const PREFIX: &str = "toolcell-scratch-";
/// How often to try where another process, or a cancelled call's last operation, can get in between.
const TRIES: usize = 3;

/// Dropping it removes the folder, which may take a while.
pub(crate) struct ScratchFolder {
    pub path: PathBuf,
    pub(super) handle: std::sync::Arc<File>,
}

impl ScratchFolder {
    pub(crate) fn create() -> io::Result<Self> {
        let builder = &mut fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        let mut result = Err(io::ErrorKind::NotFound.into());
        for _ in 0..TRIES {
            let path = std::env::temp_dir().join(format!("{PREFIX}{}", random_hex::<16>()));
            builder.create(&path)?;
            // A server that is starting may sweep the folder away before it is locked.
            result = Self::lock(path);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    fn lock(path: PathBuf) -> io::Result<Self> {
        let handle = open_folder(&path)?;
        handle.try_lock()?;
        path.symlink_metadata()?;
        Ok(Self { path, handle: handle.into() })
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let removed = (1..TRIES).fold(remove(&self.path), |removed, _| removed.or_else(|_| remove(&self.path)));
        if let Err(error) = removed {
            tracing::warn!("the scratch folder {} cannot be removed: {error}", self.path.display());
        }
    }
}

/// Moves each inner folder up before it is emptied. `remove_dir_all` needs stack and a descriptor for each level.
fn remove(root: &Path) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()?.collect::<io::Result<Vec<_>>>()? {
            if entry.file_type()?.is_dir() {
                let moved = root.join(random_hex::<16>());
                fs::rename(entry.path(), &moved)?;
                folders.push(moved);
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        if folder != root {
            fs::remove_dir(folder)?;
        }
    }
    fs::remove_dir(root)
}

/// Removes the scratch folders that killed processes of this user have left.
pub(crate) fn sweep_scratch_folders() {
    let entries = std::env::temp_dir().read_dir().into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        if entry.metadata().is_ok_and(|metadata| metadata.is_dir() && is_ours(&metadata)) {
            drop(ScratchFolder::lock(entry.path()));
        }
    }
}

fn is_ours(_metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(_metadata) == rustix::process::geteuid().as_raw();
    #[cfg(not(unix))]
    true
}

/// A grant may cover the temporary files, and must not lead into another call's folder there.
pub(super) fn is_scratch_folder(folded_name: &str) -> bool {
    folded_name.starts_with(PREFIX)
}

fn open_folder(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // FILE_FLAG_BACKUP_SEMANTICS, without which Windows opens no folder.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::custom_flags(&mut options, 0x0200_0000);
    options.read(true).open(path)
}
