//! Opens a path inside a folder without ever waiting for the other end of a FIFO.
//!
//! Wasmtime's own open blocks on a FIFO for good, and no time-out frees its thread. A look at the path beforehand is
//! not enough, because another component, or another process, can put a FIFO there between the look and the open.

use cap_primitives::fs::{FollowSymlinks, OpenOptions};
use wasmtime_wasi::OpenMode;
use wasmtime_wasi::filesystem::{Descriptor, Dir, File};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags, PathFlags};

/// The arguments of `open-at`.
#[derive(Clone, Copy)]
pub(super) struct How {
    pub(super) path: PathFlags,
    pub(super) open: OpenFlags,
    pub(super) descriptor: DescriptorFlags,
}

impl How {
    pub(super) fn writes(self) -> bool {
        self.open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
            || self.descriptor.contains(DescriptorFlags::WRITE)
    }

    fn reads(self) -> bool {
        self.descriptor.contains(DescriptorFlags::READ) || !self.descriptor.contains(DescriptorFlags::WRITE)
    }

    fn options(self) -> Result<OpenOptions, ErrorCode> {
        let synchronous = DescriptorFlags::FILE_INTEGRITY_SYNC
            | DescriptorFlags::DATA_INTEGRITY_SYNC
            | DescriptorFlags::REQUESTED_WRITE_SYNC;
        if self.descriptor.intersects(synchronous) {
            return Err(ErrorCode::Unsupported);
        }
        if self.open.contains(OpenFlags::DIRECTORY) && self.open != OpenFlags::DIRECTORY {
            return Err(ErrorCode::Invalid);
        }
        let follows = self.path.contains(PathFlags::SYMLINK_FOLLOW);
        let mut options = OpenOptions::new();
        options
            .read(self.reads())
            .write(self.writes())
            .create(self.open.contains(OpenFlags::CREATE))
            .create_new(self.open.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE))
            .truncate(self.open.contains(OpenFlags::TRUNCATE))
            ._cap_fs_ext_follow(if follows { FollowSymlinks::Yes } else { FollowSymlinks::No })
            ._cap_fs_ext_maybe_dir(true)
            ._cap_fs_ext_nonblock(true);
        Ok(options)
    }
}

/// Returns `None` if the path turns out to be neither a file nor a folder.
pub(super) async fn open(folder: Dir, path: String, how: How) -> FsResult<Option<Descriptor>> {
    if how.writes() && folder.perms.write_not_permitted() {
        return Err(ErrorCode::NotPermitted.into());
    }
    let options = how.options()?;
    let mut mode = OpenMode::empty();
    mode.set(OpenMode::READ, how.reads());
    mode.set(OpenMode::WRITE, how.writes());
    let opening = wasmtime_wasi::runtime::spawn_blocking(move || {
        let file = cap_primitives::fs::open(&folder.dir, path.as_ref(), &options)?;
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            Ok(Some(Descriptor::Dir(Dir::new(file, folder.perms, mode, false))))
        } else if how.open.contains(OpenFlags::DIRECTORY) {
            Err(ErrorCode::NotDirectory.into())
        } else {
            Ok(kind.is_file().then(|| Descriptor::File(File::new(file, folder.perms, mode, false))))
        }
    });
    opening.await
}
