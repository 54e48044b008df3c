//! Lists a folder.

use super::ChargedEntries;
use crate::sandbox::state::Capabilities;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Descriptor, DirectoryEntry, DirectoryEntryStream, HostDescriptor, HostDirectoryEntryStream,
};
use wasmtime_wasi::p2::{FsError, FsResult};

impl Capabilities {
    pub(in crate::sandbox) async fn read_entries(&mut self, folder: Resource<Descriptor>) -> FsResult<ChargedEntries> {
        let stream = self.filesystem().read_directory(folder).await?;
        let entries: Vec<_> = self.table.delete(stream)?.into_iter().collect();
        let size =
            size_of_val(entries.as_slice()) + entries.iter().flatten().map(|entry| entry.name.len()).sum::<usize>();
        let _memory = self.scope().memory.reserve(size).map_err(FsError::trap)?;
        Ok(ChargedEntries { entries: entries.into_iter(), _memory })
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
