//! A folder's entries. Wasmtime reads them all at once, so they count against the call's memory.

use crate::sandbox::state::Inner;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{DirectoryEntry, DirectoryEntryStream, HostDirectoryEntryStream};
use wasmtime_wasi::p2::{FsError, FsResult};

/// Stands in the table in place of Wasmtime's stream.
struct Listing {
    entries: std::vec::IntoIter<FsResult<DirectoryEntry>>,
    size: usize,
}

impl Inner {
    pub(super) fn charge_listing(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Resource<DirectoryEntryStream>> {
        let entries: Vec<_> = self.table.delete(stream)?.into_iter().collect();
        let size =
            size_of_val(entries.as_slice()) + entries.iter().flatten().map(|entry| entry.name.len()).sum::<usize>();
        self.memory.grow(size).map_err(FsError::trap)?;
        Ok(Resource::new_own(self.table.push(Listing { entries: entries.into_iter(), size })?.rep()))
    }
}

impl HostDirectoryEntryStream for Inner {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.table.get_mut(&Resource::<Listing>::new_borrow(stream.rep()))?.entries.next().transpose()
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        let listing = self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        self.memory.shrink(listing.size);
        Ok(())
    }
}
