//! Listing a folder, and the status of what is in one.

use super::WasiResult;
use super::descriptors::{Handle, borrow};
use super::process::write_bytes;
use crate::sandbox::files::ChargedEntries;
use crate::sandbox::state::Capabilities;
use wasmtime_wasi::p1::types::{Fd, Filestat, Filetype};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Datetime, DescriptorStat, DescriptorType, HostDescriptor, MetadataHashValue, PathFlags,
};
use wiggle::{GuestMemory, GuestPtr};

const DOTS: [&str; 2] = [".", ".."];

impl Capabilities {
    /// A cookie is the number of entries before it. The folder is read once for each listing that starts at zero.
    pub(super) async fn list(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        buffer: GuestPtr<[u8]>,
        cookie: u64,
    ) -> WasiResult<u32> {
        let folder = self.folder_handle(fd)?;
        let entries = match self.open_folder(fd)?.entries.take().filter(|_| cookie > 0) {
            Some(entries) => entries,
            None => self.read_entries(borrow(&folder)).await?,
        };
        let (mut at, mut room) = (buffer.as_ptr(), buffer.len() as usize);
        let mut index = usize::try_from(cookie)?;
        while let Some(record) = self.record(&folder, &entries, index).await.filter(|_| room > 0) {
            // A record that is cut off tells the guest to ask again.
            let part = &record[..record.len().min(room)];
            at = write_bytes(memory, at, part)?;
            room -= part.len();
            index += 1;
        }
        self.open_folder(fd)?.entries = Some(entries);
        Ok(buffer.len() - room as u32)
    }

    /// Returns `None` past the last entry, and no bytes for one whose name is not UTF-8.
    async fn record(&mut self, folder: &Handle, entries: &ChargedEntries, index: usize) -> Option<Vec<u8>> {
        let (name, filetype, path) = match index.checked_sub(DOTS.len()) {
            None => (DOTS[index], Filetype::Directory, "."),
            Some(index) => match entries.as_slice().get(index)? {
                Ok(entry) => (entry.name.as_str(), filetype(entry.type_), entry.name.as_str()),
                Err(_) => return Some(Vec::new()),
            },
        };
        // A file that has gone in the meantime must not end the listing.
        let hash = self.metadata_hash_at(borrow(folder), PathFlags::empty(), path.to_owned()).await;
        let inode = hash.map_or(u64::MAX, |hash| hash.lower);
        let numbers = [(index as u64 + 1).to_le_bytes(), inode.to_le_bytes()];
        let lengths = [(name.len() as u32).to_le_bytes(), (filetype as u32).to_le_bytes()];
        Some([numbers.as_flattened(), lengths.as_flattened(), name.as_bytes()].concat())
    }
}

fn filetype(ty: DescriptorType) -> Filetype {
    ty.try_into().unwrap_or(Filetype::Unknown)
}

pub(super) fn filestat(stat: DescriptorStat, hash: MetadataHashValue) -> Filestat {
    let nanoseconds = |time: Option<Datetime>| time.and_then(|time| time.try_into().ok()).unwrap_or(0);
    Filestat {
        dev: 1,
        ino: hash.lower,
        filetype: filetype(stat.type_),
        nlink: stat.link_count,
        size: stat.size,
        atim: nanoseconds(stat.data_access_timestamp),
        mtim: nanoseconds(stat.data_modification_timestamp),
        ctim: nanoseconds(stat.status_change_timestamp),
    }
}
