//! What the system says of a file, in the forms that a guest is given.

use cap_primitives::fs::{self, FollowSymlinks, Metadata};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, SystemTime};
use toolcell_core::services::files::{FileError, FileKind, Status};

pub(super) type FileResult<T = ()> = Result<T, FileError>;

/// What a file is, under whichever name or spelling it is reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    device: u64,
    number: u64,
}

impl Identity {
    #[cfg(unix)]
    pub(super) fn of(metadata: &Metadata) -> Self {
        use fs::MetadataExt;
        Self { device: metadata.dev(), number: metadata.ino() }
    }

    #[cfg(windows)]
    pub(super) fn of(metadata: &Metadata) -> Self {
        use fs::_WindowsByHandle;
        let device = metadata.volume_serial_number().unwrap_or(0).into();
        Self { device, number: metadata.file_index().unwrap_or(0) }
    }

    /// A link at the end of `path` is not followed.
    pub(super) fn at(path: &Path) -> Option<Self> {
        // A quick look comes first, since most of the paths that are asked about do not exist.
        path.symlink_metadata().ok()?;
        let parent = open_folder(path.parent()?).ok()?;
        Self::in_folder(&parent, path.file_name()?.as_ref())
    }

    pub(super) fn in_folder(folder: &File, name: &Path) -> Option<Self> {
        fs::stat(folder, name, FollowSymlinks::No).ok().as_ref().map(Self::of)
    }

    /// A guest has 64 bits for both parts. Some libraries take zero for no file.
    fn for_guest(self) -> u64 {
        (self.number ^ self.device.wrapping_mul(0x9e37_79b9_7f4a_7c15)).max(1)
    }
}

pub(super) fn open_folder(path: &Path) -> io::Result<File> {
    fs::open_ambient_dir(path, cap_primitives::ambient_authority())
}

pub(super) fn status(metadata: &Metadata) -> Status {
    let since_epoch = |time: io::Result<cap_primitives::time::SystemTime>| {
        time.ok()?.into_std().duration_since(SystemTime::UNIX_EPOCH).ok()
    };
    #[cfg(unix)]
    let (links, changed) = {
        use fs::MetadataExt;
        let seconds = u64::try_from(metadata.ctime()).ok();
        (metadata.nlink(), seconds.map(|seconds| Duration::new(seconds, metadata.ctime_nsec() as u32)))
    };
    #[cfg(windows)]
    let (links, changed): (_, Option<Duration>) =
        (fs::_WindowsByHandle::number_of_links(metadata).unwrap_or(1).into(), since_epoch(metadata.modified()));
    Status {
        kind: kind(metadata),
        identity: Identity::of(metadata).for_guest(),
        links,
        mode: super::modes::of(metadata),
        size: metadata.len(),
        accessed: since_epoch(metadata.accessed()),
        modified: since_epoch(metadata.modified()),
        changed,
    }
}

/// The status of a folder that exists only in the table.
pub(super) fn status_of_table_folder(path: &str) -> Status {
    let identity = std::hash::BuildHasher::hash_one(&ahash::RandomState::with_seeds(1, 2, 3, 4), path);
    Status { kind: FileKind::Folder, identity, links: 1, modified: Some(Duration::ZERO), ..Status::default() }
}

pub(super) fn kind(metadata: &Metadata) -> FileKind {
    match metadata.file_type() {
        ty if ty.is_file() => FileKind::File,
        ty if ty.is_dir() => FileKind::Folder,
        ty if ty.is_symlink() => FileKind::Link,
        _ => FileKind::Special,
    }
}

pub(super) fn file_error(error: io::Error) -> FileError {
    #[cfg(unix)]
    match rustix::io::Errno::from_io_error(&error) {
        Some(rustix::io::Errno::PERM) => return FileError::NotPermitted,
        Some(rustix::io::Errno::LOOP) => return FileError::Loop,
        Some(rustix::io::Errno::BADF) => return FileError::BadDescriptor,
        _ => {}
    }
    match error.kind() {
        ErrorKind::AlreadyExists => FileError::Exists,
        ErrorKind::CrossesDevices => FileError::CrossDevice,
        ErrorKind::DirectoryNotEmpty => FileError::NotEmpty,
        ErrorKind::FileTooLarge => FileError::FileTooLarge,
        ErrorKind::InvalidFilename => FileError::NameTooLong,
        ErrorKind::InvalidInput => FileError::Invalid,
        ErrorKind::IsADirectory => FileError::IsFolder,
        ErrorKind::NotADirectory => FileError::NotFolder,
        ErrorKind::NotFound => FileError::NotFound,
        ErrorKind::PermissionDenied => FileError::Access,
        ErrorKind::ReadOnlyFilesystem => FileError::ReadOnly,
        ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy => FileError::Busy,
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => FileError::NoSpace,
        ErrorKind::TooManyLinks => FileError::TooManyLinks,
        ErrorKind::Unsupported => FileError::Unsupported,
        _ => FileError::Io,
    }
}
