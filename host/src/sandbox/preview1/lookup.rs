//! From a module's number for a file to what it stands for.

use super::descriptors::{Handle, Open, OpenFile, OpenFolder, borrow};
use super::{Process, WasiResult};
use crate::sandbox::state::Capabilities;
use wasmtime_wasi::p1::types::{self, Errno, Fd};
use wasmtime_wasi::p2::bindings::filesystem::types::HostDescriptor;

impl Capabilities {
    pub(super) fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("a module runs only in a cell that was set up for one")
    }

    pub(super) fn open(&mut self, fd: Fd) -> WasiResult<&mut Open> {
        Ok(self.process().descriptors.slot(fd)?.as_mut().ok_or(Errno::Badf)?)
    }

    pub(super) fn open_file(&mut self, fd: Fd) -> WasiResult<&mut OpenFile> {
        match self.open(fd)? {
            Open::File(file) => Ok(file),
            Open::Folder(_) => Err(Errno::Badf.into()),
            _ => Err(Errno::Spipe.into()),
        }
    }

    pub(super) fn open_folder(&mut self, fd: Fd) -> WasiResult<&mut OpenFolder> {
        match self.open(fd)? {
            Open::Folder(folder) => Ok(folder),
            Open::File(_) => Err(Errno::Notdir.into()),
            _ => Err(Errno::Badf.into()),
        }
    }

    pub(super) fn folder_handle(&mut self, fd: Fd) -> WasiResult<Handle> {
        let mount = match self.open_folder(fd)? {
            OpenFolder { handle: Some(handle), .. } => return Ok(borrow(handle)),
            OpenFolder { mount, .. } => mount.clone().ok_or(Errno::Badf)?,
        };
        let handle = self.open_mount(&mount).map_err(types::Error::trap)?.ok_or(Errno::Noent)?;
        Ok(borrow(self.open_folder(fd)?.handle.insert(handle)))
    }

    /// Of a file or of a folder.
    pub(super) fn handle(&mut self, fd: Fd) -> WasiResult<Handle> {
        match self.open(fd)? {
            Open::File(file) => Ok(borrow(&file.handle)),
            _ => self.folder_handle(fd),
        }
    }

    pub(super) fn mount_path(&mut self, fd: Fd) -> WasiResult<&str> {
        match self.open(fd)? {
            Open::Folder(OpenFolder { mount: Some(mount), .. }) => Ok(&mount.path),
            _ => Err(Errno::Badf.into()),
        }
    }

    pub(super) fn close(&mut self, fd: Fd) -> WasiResult {
        match self.process().descriptors.slot(fd)?.take().ok_or(Errno::Badf)? {
            Open::File(OpenFile { handle, .. }) | Open::Folder(OpenFolder { handle: Some(handle), .. }) => {
                HostDescriptor::drop(self, handle).map_err(types::Error::trap)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn renumber(&mut self, from: Fd, to: Fd) -> WasiResult {
        self.open(from)?;
        if from != to {
            self.close(to)?;
            let descriptors = &mut self.process().descriptors;
            *descriptors.slot(to)? = descriptors.slot(from)?.take();
        }
        Ok(())
    }
}
