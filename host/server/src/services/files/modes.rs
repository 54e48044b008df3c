//! The permission bits of files. Windows has none, so there each file seems to have the usual ones, and keeps them.

use cap_primitives::fs::{DirOptions, Metadata, OpenOptions};
use toolcell_core::services::files::{FileKind, Mode};

pub(super) const PERMISSIONS: Mode = 0o777;
/// A guest cannot take these from a folder that the server has to measure and to remove.
pub(super) const OF_OWNER: Mode = 0o700;

pub(super) fn usual(kind: FileKind) -> Mode {
    if kind == FileKind::Folder { 0o755 } else { 0o644 }
}

#[cfg(unix)]
pub(super) fn of(metadata: &Metadata) -> Mode {
    cap_primitives::fs::MetadataExt::mode(metadata) & PERMISSIONS
}

#[cfg(not(unix))]
pub(super) fn of(metadata: &Metadata) -> Mode {
    usual(if metadata.is_dir() { FileKind::Folder } else { FileKind::File })
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "Windows has no modes"))]
pub(super) fn create_file_with(options: &mut OpenOptions, mode: Option<Mode>) {
    #[cfg(unix)]
    mode.map(|mode| cap_primitives::fs::OpenOptionsExt::mode(options, mode & PERMISSIONS));
}

#[cfg_attr(not(unix), expect(unused_variables, unused_mut, reason = "Windows has no modes"))]
pub(super) fn for_new_folder(mode: Option<Mode>) -> DirOptions {
    let mut options = DirOptions::new();
    #[cfg(unix)]
    mode.map(|mode| cap_primitives::fs::DirBuilderExt::mode(&mut options, mode & PERMISSIONS | OF_OWNER));
    options
}
