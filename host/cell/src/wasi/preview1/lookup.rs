//! From a module's number for a file to what it stands for.

use super::{WasiResult, refused};
use crate::sandbox::{CellState, Folder, Open, PositionedFile, Process};
use toolcell_core::services::files::{MAX_PATH, Subject};
use wasmtime_wasi::p1::types::{Errno, Fd, Fdflags, Fdstat, Filetype, Rights};
use wiggle::{GuestMemory, GuestPtr};

impl CellState {
    pub(super) fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("a module runs only in a cell that was set up for one")
    }

    fn slot(&mut self, fd: Fd) -> WasiResult<&mut Option<Open>> {
        Ok(self.process().descriptors.slot(fd.into()).ok_or(Errno::Badf)?)
    }

    pub(super) fn open(&mut self, fd: Fd) -> WasiResult<&mut Open> {
        Ok(self.slot(fd)?.as_mut().ok_or(Errno::Badf)?)
    }

    pub(super) fn open_file(&mut self, fd: Fd) -> WasiResult<&mut PositionedFile> {
        match self.open(fd)? {
            Open::File(file) => Ok(file),
            Open::Folder { .. } => Err(Errno::Badf.into()),
            _ => Err(Errno::Spipe.into()),
        }
    }

    pub(super) fn open_folder(&mut self, fd: Fd) -> WasiResult<&Folder> {
        match self.open(fd)? {
            Open::Folder { folder, .. } => Ok(folder),
            Open::File(_) => Err(Errno::Notdir.into()),
            _ => Err(Errno::Badf.into()),
        }
    }

    /// The server's name for an open file or folder.
    pub(super) fn subject(&mut self, fd: Fd) -> WasiResult<Subject> {
        match self.open(fd)? {
            Open::File(open) => Ok(Subject::File(open.file.id)),
            Open::Folder { folder, .. } => Ok(Subject::Path { path: folder.path.clone(), follow: true }),
            _ => Err(Errno::Badf.into()),
        }
    }

    /// The server's name for a path that starts at an open folder.
    pub(super) fn path_in(&mut self, memory: &GuestMemory, folder: Fd, path: GuestPtr<str>) -> WasiResult<String> {
        self.open_folder(folder)?.join(&read_path(memory, path)?).map_err(refused)
    }

    pub(super) fn preopened_name(&mut self, fd: Fd) -> WasiResult<&str> {
        match self.open(fd)? {
            Open::Folder { preopened_as: Some(name), .. } => Ok(name),
            _ => Err(Errno::Badf.into()),
        }
    }

    pub(super) fn close(&mut self, fd: Fd) -> WasiResult {
        Ok(self.slot(fd)?.take().map(drop).ok_or(Errno::Badf)?)
    }

    pub(super) fn renumber(&mut self, from: Fd, to: Fd) -> WasiResult {
        self.open(from)?;
        if from != to {
            self.close(to)?;
            *self.slot(to)? = self.slot(from)?.take();
        }
        Ok(())
    }
}

pub(super) fn read_path(memory: &GuestMemory, path: GuestPtr<str>) -> WasiResult<String> {
    if path.len() as usize > MAX_PATH {
        return Err(Errno::Nametoolong.into());
    }
    Ok(memory.as_cow_str(path)?.into_owned())
}

/// The rights only tell a libc how a file was opened. What may be done is decided when it is tried.
pub(super) fn fdstat(open: &Open) -> Fdstat {
    let (fs_filetype, fs_flags, fs_rights_base) = match open {
        Open::Stdin => (Filetype::Unknown, Fdflags::empty(), Rights::FD_READ),
        Open::Stdout | Open::Stderr => (Filetype::Unknown, Fdflags::empty(), Rights::FD_WRITE),
        Open::Folder { .. } => {
            // A folder that claims the last of these must also be able to give it up, which Wasmtime's cannot either.
            let lacking =
                Rights::FD_WRITE | Rights::FD_SEEK | Rights::FD_FILESTAT_SET_SIZE | Rights::PATH_FILESTAT_SET_SIZE;
            (Filetype::Directory, Fdflags::empty(), Rights::all() - lacking)
        }
        Open::File(open) => {
            let mut rights = Rights::all();
            rights.set(Rights::FD_READ | Rights::FD_READDIR, open.file.how.read);
            rights.set(Rights::FD_WRITE, open.file.how.write);
            (Filetype::RegularFile, open.flags, rights)
        }
    };
    let fs_rights_inheriting = if let Open::Folder { .. } = open { Rights::all() } else { fs_rights_base };
    Fdstat { fs_filetype, fs_flags, fs_rights_base, fs_rights_inheriting }
}
