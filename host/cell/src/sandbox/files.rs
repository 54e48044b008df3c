//! A guest's open files and folders. Preview 1, WASI 0.2 and WASI 0.3 are faces on these, and the server does the work.

use super::HostPort;
use bytes::Bytes;
use futures_util::FutureExt;
use std::sync::Arc;
use toolcell_core::services::files::{
    FileAnswer, FileError, FileId, FileRequest, FolderEntry, MAX_PATH, MAX_TRANSFER, OpenHow, Status, Subject,
};
use toolcell_core::{MemoryAccount, Reservation};

pub(crate) type FileResult<T = ()> = Result<T, FileError>;

/// Ends a command that has asked for a granted file by a name which its caller has also sent or collects.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct AmbiguousName(pub(crate) String);

#[derive(Clone)]
pub(crate) enum Descriptor {
    /// A stream keeps its file open after the descriptor is dropped.
    File(Arc<OpenFile>),
    Folder(Folder),
}

/// Dropping it has the server close the file.
pub(crate) struct OpenFile {
    host: HostPort,
    pub(crate) id: FileId,
    pub(crate) how: OpenHow,
}

#[derive(Clone)]
pub(crate) struct Folder {
    pub(crate) path: String,
    /// WASI lets no path leave the folder that it starts in. A C library does send such paths through a preopened
    /// folder, as in `../other`, and the server keeps those within the grants.
    pub(super) allows_parent: bool,
}

/// A folder's entries. They are read all at once, so they count against the call's memory.
pub(crate) struct FolderListing {
    pub(crate) entries: std::vec::IntoIter<FolderEntry>,
    _memory: Reservation,
}

impl Iterator for FolderListing {
    type Item = FolderEntry;

    fn next(&mut self) -> Option<FolderEntry> {
        self.entries.next()
    }
}

impl HostPort {
    /// Outside a call a guest has no files.
    pub(crate) fn on_files(&self, request: FileRequest) -> impl Future<Output = FileResult<FileAnswer>> + use<> {
        self.ask(request).map(|answer| answer.unwrap_or(Err(FileError::NotFound)))
    }

    pub(crate) async fn open(&self, path: String, how: OpenHow) -> FileResult<Descriptor> {
        match self.on_files(FileRequest::Open { path, how }).await? {
            FileAnswer::File(id) => Ok(Descriptor::File(Arc::new(OpenFile { host: self.clone(), id, how }))),
            FileAnswer::Folder(path) => Ok(Descriptor::Folder(Folder { path, allows_parent: false })),
            _ => Err(FileError::Io),
        }
    }

    pub(crate) async fn status(&self, of: Subject) -> FileResult<Status> {
        let FileAnswer::Status(status) = self.on_files(FileRequest::Status(of)).await? else {
            return Err(FileError::Io);
        };
        Ok(status)
    }

    pub(crate) async fn read_link(&self, path: String) -> FileResult<String> {
        let FileAnswer::LinkTarget(target) = self.on_files(FileRequest::ReadLink(path)).await? else {
            return Err(FileError::Io);
        };
        Ok(target)
    }

    pub(crate) async fn list(&self, folder: &Folder, memory: &MemoryAccount) -> FileResult<FolderListing> {
        let FileAnswer::Entries(entries) = self.on_files(FileRequest::List(folder.path.clone())).await? else {
            return Err(FileError::Io);
        };
        let size = size_of_val(entries.as_slice()) + entries.iter().map(|entry| entry.name.len()).sum::<usize>();
        Ok(FolderListing { _memory: memory.reserve(size)?, entries: entries.into_iter() })
    }
}

impl Descriptor {
    pub(crate) fn file(&self) -> FileResult<Arc<OpenFile>> {
        if let Self::File(file) = self { Ok(file.clone()) } else { Err(FileError::BadDescriptor) }
    }

    pub(crate) fn readable_file(&self) -> FileResult<Arc<OpenFile>> {
        let file = self.file().map_err(|_| FileError::IsFolder)?;
        if file.how.read { Ok(file) } else { Err(FileError::BadDescriptor) }
    }

    pub(crate) fn writable_file(&self) -> FileResult<Arc<OpenFile>> {
        self.file().ok().filter(|file| file.how.changes_file()).ok_or(FileError::BadDescriptor)
    }

    pub(crate) fn folder(&self) -> FileResult<&Folder> {
        if let Self::Folder(folder) = self { Ok(folder) } else { Err(FileError::NotFolder) }
    }

    pub(crate) fn subject(&self) -> Subject {
        match self {
            Self::File(file) => Subject::File(file.id),
            Self::Folder(folder) => Subject::Path { path: folder.path.clone(), follow: true },
        }
    }
}

impl OpenFile {
    /// Gives no bytes at the end of the file, and may give fewer than `length` before that.
    pub(crate) fn read(&self, offset: u64, length: usize) -> impl Future<Output = FileResult<Bytes>> + use<> {
        let request = FileRequest::Read { file: self.id, offset, length: length.min(MAX_TRANSFER) };
        self.host.on_files(request).map(|answer| match answer? {
            FileAnswer::Bytes(bytes) => Ok(bytes),
            _ => Err(FileError::Io),
        })
    }

    /// Writes at most [`MAX_TRANSFER`] bytes, with no `offset` at the end. It gives the position after them.
    pub(crate) fn write(&self, offset: Option<u64>, bytes: Bytes) -> impl Future<Output = FileResult<u64>> + use<> {
        self.host.on_files(FileRequest::Write { file: self.id, offset, bytes }).map(|answer| match answer? {
            FileAnswer::Position(position) => Ok(position),
            _ => Err(FileError::Io),
        })
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        drop(self.host.on_files(FileRequest::Close(self.id)));
    }
}

impl Folder {
    /// The path by which the server knows `relative`.
    pub(crate) fn join(&self, relative: &str) -> FileResult<String> {
        if relative.is_empty() {
            return Err(FileError::NotFound);
        }
        if self.path.len() + relative.len() >= MAX_PATH {
            return Err(FileError::NameTooLong);
        }
        let step = |depth: usize, name| match name {
            "" | "." => Some(depth),
            ".." => depth.checked_sub(1),
            _ => Some(depth + 1),
        };
        let stays_inside = relative.split('/').try_fold(0, step).is_some();
        if relative.starts_with('/') || !(stays_inside || self.allows_parent) {
            return Err(FileError::NotPermitted);
        }
        Ok(format!("{}/{relative}", self.path.trim_end_matches('/')))
    }
}
