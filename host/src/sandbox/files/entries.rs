//! A folder's entries. Wasmtime reads them all at once, so they count against the call's memory.

use crate::sandbox::Reservation;
use crate::sandbox::state::Capabilities;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{DirectoryEntry, DirectoryEntryStream, HostDirectoryEntryStream};
use wasmtime_wasi::p2::{FsError, FsResult};

/// Stands in the table in place of Wasmtime's stream.
struct ChargedEntries {
    entries: std::vec::IntoIter<FsResult<DirectoryEntry>>,
    _memory: Reservation,
}

impl Capabilities {
    pub(super) fn charge_entries(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Resource<DirectoryEntryStream>> {
        let entries: Vec<_> = self.table.delete(stream)?.into_iter().collect();
        let size =
            size_of_val(entries.as_slice()) + entries.iter().flatten().map(|entry| entry.name.len()).sum::<usize>();
        let _memory = self.scope().memory.reserve(size).map_err(FsError::trap)?;
        Ok(Resource::new_own(self.table.push(ChargedEntries { entries: entries.into_iter(), _memory })?.rep()))
    }
}

impl HostDirectoryEntryStream for Capabilities {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.table.get_mut(&Resource::<ChargedEntries>::new_borrow(stream.rep()))?.entries.next().transpose()
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<ChargedEntries>::new_own(stream.rep()))?;
        Ok(())
    }
}
