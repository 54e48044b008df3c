//! Files. The server resolves every path, and holds every open file. A cell knows only paths and numbers.
//!
//! A path is absolute in the guest's tree. A relative one has come through the preopened folder `.`, where a C library
//! sends both relative paths and the absolute ones that it knows no other folder for.

use crate::call::Fault;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// No system takes a longer path.
pub const MAX_PATH: usize = 32 * 1024;
/// One request reads or writes at most this much.
pub const MAX_TRANSFER: usize = 256 * 1024;

/// The server's number for an open file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId(pub u64);

#[derive(Debug, Serialize, Deserialize)]
pub enum FileRequest {
    Open {
        path: String,
        how: OpenHow,
    },
    Close(FileId),
    Read {
        file: FileId,
        offset: u64,
        length: usize,
    },
    /// With no `offset` it appends. The answer is the position after the bytes.
    Write {
        file: FileId,
        offset: Option<u64>,
        bytes: Bytes,
    },
    SetSize {
        file: FileId,
        size: u64,
    },
    Sync(Subject),
    Status(Subject),
    SetTimes {
        of: Subject,
        accessed: NewTime,
        modified: NewTime,
    },
    SetMode {
        of: Subject,
        mode: Mode,
    },
    /// It does not wait, and fails with [`FileError::Busy`] if another holder is in the way.
    Lock {
        file: FileId,
        kind: LockKind,
        extent: LockExtent,
    },
    /// Says that the guest has begun to wait, so that another instance may have its turn at the files that they share.
    EndTurn,
    List(String),
    ReadLink(String),
    MakeFolder {
        path: String,
        mode: Option<Mode>,
    },
    RemoveFolder(String),
    RemoveFile(String),
    Rename {
        from: String,
        to: String,
    },
    HardLink {
        from: String,
        to: String,
    },
    SymbolicLink {
        target: String,
        path: String,
    },
    Scratch(ScratchRequest),
}

/// Permission bits, such as 0o644.
pub type Mode = u32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LockKind {
    Unlocked,
    Shared,
    Exclusive,
}

/// On Linux the locks of `flock` and those of `fcntl` do not see each other, so a guest says which it means.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LockExtent {
    Whole,
    /// A `length` of 0 reaches to any end. With `is_test` nothing is locked.
    Range {
        start: u64,
        length: u64,
        is_test: bool,
    },
}

/// What the code that runs a command needs of its scratch folder. Each path is relative to that folder.
#[derive(Debug, Serialize, Deserialize)]
pub enum ScratchRequest {
    /// Says that the caller sends or collects a file of this name, so the command must not get a granted file in its
    /// place. `is_named_in_full` says whether an argument has its whole path, which leaves no doubt.
    Claim { path: String, is_named_in_full: bool },
    /// Says that the files so far are the caller's, and that the command starts now.
    Start,
    /// Lists the files outside `tmp`.
    ListFiles,
}

/// An open file, or whatever is at a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    File(FileId),
    Path { path: String, follow: bool },
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct OpenHow {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub only_folder: bool,
    /// Whether a symbolic link at the end of the path is followed.
    pub follow: bool,
    /// The mode that a new file gets, if that is not the usual one.
    pub mode: Option<Mode>,
}

impl OpenHow {
    pub fn changes_file(self) -> bool {
        self.write || self.create || self.truncate
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum NewTime {
    Unchanged,
    Now,
    SinceEpoch(Duration),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FileAnswer {
    Done,
    File(FileId),
    /// A folder is not held open. This is its path, with no link in it.
    Folder(String),
    Bytes(Bytes),
    Position(u64),
    Status(Status),
    Entries(Vec<FolderEntry>),
    LinkTarget(String),
    ScratchFiles(Vec<ScratchFile>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum FileKind {
    File,
    Folder,
    Link,
    /// A FIFO, a socket or a device.
    #[default]
    Special,
}

/// The times count from the epoch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub kind: FileKind,
    /// Two files are the same if this is.
    pub identity: u64,
    pub links: u64,
    pub mode: Mode,
    pub size: u64,
    pub accessed: Option<Duration>,
    pub modified: Option<Duration>,
    pub changed: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FolderEntry {
    pub name: String,
    pub kind: FileKind,
    pub identity: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ScratchFile {
    pub path: String,
    pub size: u64,
    /// Whether the command has opened it for writing.
    pub is_written: bool,
}

/// All but the last two cases are error numbers of POSIX, which a guest gets to see.
#[derive(Debug, Serialize, Deserialize)]
pub enum FileError {
    Access,
    BadDescriptor,
    Busy,
    CrossDevice,
    Exists,
    FileTooLarge,
    Invalid,
    Io,
    IsFolder,
    Loop,
    NameTooLong,
    NoSpace,
    NotEmpty,
    NotFolder,
    NotFound,
    NotPermitted,
    ReadOnly,
    TooManyLinks,
    Unsupported,
    /// A name that the caller has chosen is also that of a granted file. The text says what to do.
    Ambiguous(String),
    /// The call ends with this.
    Fault(Fault),
}

impl From<Fault> for FileError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
