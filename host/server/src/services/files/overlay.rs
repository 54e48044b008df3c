//! A component's own files, with what a server has written among them laid over.
//!
//! A file that is changed is first copied into the server's home. One that the package brings cannot be removed.

use super::home::ENTRY_COST;
use super::metadata::{FileResult, file_error};
use super::node::Node;
use super::open_files::UnpackedFile;
use super::operations::{Intent, Operation, shown};
use super::table::Backing;
use crate::own_files::{Packed, PackedFile};
use bytes::Bytes;
use cap_primitives::fs::{self, OpenOptions};
use std::io::Write;
use toolcell_core::services::files::{FileAnswer, FileError, FileId};
use toolcell_core::{Remedy, Reservation};

impl Operation<'_> {
    pub(super) fn is_in_home(&self, node: &Node) -> bool {
        node.row.is_some_and(|row| matches!(self.call.table.rows[row].backing, Backing::Home | Backing::Own))
    }

    fn unpack(&self, file: PackedFile) -> FileResult<(Bytes, Reservation)> {
        let memory = self.call.scope.memory.reserve(file.size.try_into().unwrap_or(usize::MAX))?;
        let own_files = self.call.table.own_files.as_ref().ok_or(FileError::NotFound)?;
        Ok((own_files.read(file).map_err(file_error)?, memory))
    }

    pub(super) fn open_packed(&mut self, node: &Node, file: PackedFile) -> FileResult<FileAnswer> {
        self.open.check_room(&self.call.scope)?;
        let (bytes, _memory) = self.unpack(file)?;
        Ok(FileAnswer::File(self.open.add_unpacked(UnpackedFile { bytes, status: node.status()?, _memory })))
    }

    /// Makes a real file of a packed one, and gives its node.
    pub(super) fn copy_up(&mut self, node: Node, file: PackedFile, is_truncated: bool) -> FileResult<Node> {
        let node = self.make_room_for(node)?;
        let content = (!is_truncated).then(|| self.unpack(file)).transpose()?;
        let bytes = content.as_ref().map_or(&[][..], |(bytes, _)| bytes);
        self.grow_home(bytes.len() as u64)?;
        let (folder, name) = node.on_host()?;
        let copy = fs::open(folder, name, OpenOptions::new().write(true).create_new(true));
        if let Err(error) = copy.map_err(file_error)?.write_all(bytes) {
            // Half a copy would stand for the file from now on.
            let _ = fs::remove_file(folder, name);
            return Err(file_error(error));
        }
        self.find(&node.guest_path(), false, Intent::Change)
    }

    /// Without its copy, the package's own version of a file would be back.
    pub(super) fn refuse_if_packed(&self, node: &Node) -> FileResult {
        match node.packed {
            Some(Packed::File(_) | Packed::Folder) => {
                let request = format!("moving or removing `{}`", shown(&node.guest_path()));
                self.refuse(request, Remedy::never("it is one of the component's own files"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn pay_for_entry(&mut self, node: &Node) -> FileResult {
        // Where its folder is only in the archive so far, the folders above it may have to be made too.
        let entries = if node.entry.is_none() { node.depth.max(1) as u64 } else { 1 };
        if self.is_in_home(node) && node.metadata.is_none() { self.grow_home(entries * ENTRY_COST) } else { Ok(()) }
    }

    /// Pays for `length` bytes from `start` on, or at the end, if the file is in the home and grows by them.
    pub(super) fn pay_for_growth(&mut self, id: FileId, start: Option<u64>, length: usize) -> FileResult {
        let open = self.open.get(id)?;
        if !open.is_in_home {
            return Ok(());
        }
        let size = open.file.metadata().map_err(file_error)?.len();
        match start.unwrap_or(size).saturating_add(length as u64).saturating_sub(size) {
            0 => Ok(()),
            growth => self.grow_home(growth),
        }
    }

    fn grow_home(&mut self, bytes: u64) -> FileResult {
        let mut home = self.open.home.take().ok_or(FileError::ReadOnly)?;
        let grown = home.grow(bytes, || self.open.unlinked_in_home(), &self.call.scope);
        self.open.home = Some(home);
        grown
    }
}
