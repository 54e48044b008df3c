//! The numbers by which a module knows its files. The files themselves are in the table that `max-handles` bounds.

use super::WasiResult;
use crate::sandbox::files::{ChargedEntries, Mount};
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p1::types::{Errno, Fd, Fdflags, Fdstat, Filetype, Rights};
use wasmtime_wasi::p2::bindings::filesystem::types::DescriptorFlags;

pub(super) type Handle = Resource<Descriptor>;

pub(super) struct Descriptors(Vec<Option<Open>>);

pub(super) enum Open {
    Stdin,
    Stdout,
    Stderr,
    File(OpenFile),
    Folder(OpenFolder),
}

pub(super) struct OpenFile {
    pub(super) handle: Handle,
    pub(super) position: u64,
    pub(super) flags: Fdflags,
    pub(super) access: DescriptorFlags,
}

#[derive(Default)]
pub(super) struct OpenFolder {
    /// A mount has none until it is used. Most programs ask for the names of all, and never touch one.
    pub(super) handle: Option<Handle>,
    pub(super) mount: Option<Mount>,
    /// What the listing that is under way has found.
    pub(super) entries: Option<ChargedEntries>,
}

pub(super) fn borrow(handle: &Handle) -> Handle {
    Resource::new_borrow(handle.rep())
}

impl Descriptors {
    pub(super) fn new(mounts: &[Mount]) -> Self {
        let folder = |mount: &Mount| Open::Folder(OpenFolder { mount: Some(mount.clone()), ..OpenFolder::default() });
        Self([Open::Stdin, Open::Stdout, Open::Stderr].into_iter().chain(mounts.iter().map(folder)).map(Some).collect())
    }

    /// Takes the lowest free number, as programs that redirect their streams expect.
    pub(super) fn add(&mut self, open: Open) -> WasiResult<Fd> {
        let number = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        self.0.resize_with(self.0.len().max(number + 1), || None);
        self.0[number] = Some(open);
        Ok(u32::try_from(number)?.into())
    }

    pub(super) fn slot(&mut self, fd: Fd) -> WasiResult<&mut Option<Open>> {
        Ok(self.0.get_mut(u32::from(fd) as usize).ok_or(Errno::Badf)?)
    }
}

impl Open {
    /// The rights only tell a libc how a file was opened. What may be done is decided when it is tried.
    pub(super) fn status(&self) -> Fdstat {
        let (fs_filetype, fs_flags, fs_rights_base) = match self {
            Self::Stdin => (Filetype::Unknown, Fdflags::empty(), Rights::FD_READ),
            Self::Stdout | Self::Stderr => (Filetype::Unknown, Fdflags::empty(), Rights::FD_WRITE),
            Self::Folder(_) => {
                let of_files = Rights::FD_WRITE | Rights::FD_SEEK | Rights::FD_FILESTAT_SET_SIZE;
                (Filetype::Directory, Fdflags::empty(), Rights::all() - of_files)
            }
            Self::File(file) => {
                let mut rights = Rights::all();
                rights.set(Rights::FD_READ | Rights::FD_READDIR, file.is_readable());
                rights.set(Rights::FD_WRITE, file.access.contains(DescriptorFlags::WRITE));
                (Filetype::RegularFile, file.flags, rights)
            }
        };
        let fs_rights_inheriting = if let Self::Folder(_) = self { Rights::all() } else { fs_rights_base };
        Fdstat { fs_filetype, fs_flags, fs_rights_base, fs_rights_inheriting }
    }
}

impl OpenFile {
    fn is_readable(&self) -> bool {
        self.access.contains(DescriptorFlags::READ) || !self.access.contains(DescriptorFlags::WRITE)
    }
}
