//! Listing a folder, and the status of what is in one.

use super::strings::write_bytes;
use super::{WasiResult, refused};
use crate::sandbox::{CellState, Open};
use std::time::Duration;
use toolcell_core::services::files::{FileKind, FolderEntry, Status};
use wasmtime_wasi::p1::types::{Errno, Fd, Filestat, Filetype};
use wiggle::{GuestMemory, GuestPtr};

const DOTS: [&str; 2] = [".", ".."];

impl CellState {
    /// A cookie is the number of entries before it. The folder is read once for each listing that starts at zero.
    pub(super) async fn list(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        buffer: GuestPtr<[u8]>,
        cookie: u64,
    ) -> WasiResult<u32> {
        self.open_folder(fd)?;
        let (host, account, subject) = (self.host().clone(), self.scope().memory.clone(), self.subject(fd)?);
        let Open::Folder { folder, listing, .. } = self.open(fd)? else { return Err(Errno::Badf.into()) };
        let listing = match listing.take().filter(|_| cookie > 0) {
            Some(under_way) => listing.insert(under_way),
            None => listing.insert(host.list(folder, &account).await.map_err(refused)?),
        };
        let first = usize::try_from(cookie)?;
        let identity = if first < DOTS.len() { host.status(subject).await.map_err(refused)?.identity } else { 0 };
        let dots = DOTS.map(|name| FolderEntry { name: name.into(), kind: FileKind::Folder, identity });
        let (mut at, mut room) = (buffer.as_ptr(), buffer.len() as usize);
        for (index, entry) in dots.iter().chain(listing.entries.as_slice()).enumerate().skip(first) {
            let numbers = [(index as u64 + 1).to_le_bytes(), entry.identity.to_le_bytes()];
            let lengths = [(entry.name.len() as u32).to_le_bytes(), (filetype(entry.kind) as u32).to_le_bytes()];
            let record = [numbers.as_flattened(), lengths.as_flattened(), entry.name.as_bytes()].concat();
            // A record that is cut off tells the guest to ask again.
            let part = &record[..record.len().min(room)];
            at = write_bytes(memory, at, part)?;
            room -= part.len();
            if room == 0 {
                break;
            }
        }
        Ok(buffer.len() - room as u32)
    }
}

fn filetype(kind: FileKind) -> Filetype {
    match kind {
        FileKind::File => Filetype::RegularFile,
        FileKind::Folder => Filetype::Directory,
        FileKind::Link => Filetype::SymbolicLink,
        FileKind::Special => Filetype::Unknown,
    }
}

pub(super) fn filestat(status: Status) -> Filestat {
    let nanoseconds = |time: Option<Duration>| time.and_then(|time| time.as_nanos().try_into().ok()).unwrap_or(0);
    Filestat {
        dev: 1,
        ino: status.identity,
        filetype: filetype(status.kind),
        nlink: status.links,
        size: status.size,
        atim: nanoseconds(status.accessed),
        mtim: nanoseconds(status.modified),
        ctim: nanoseconds(status.changed),
    }
}
