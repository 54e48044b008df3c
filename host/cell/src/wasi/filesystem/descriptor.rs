//! The operations on a file or a folder, each as a request to the server.
//!
//! The generated bindings name Wasmtime's own types for the resources. Ours stand in the table under the same numbers.

use super::convert::{
    descriptor_flags, descriptor_stat, descriptor_type, guest_error, metadata_hash, new_time, open_how,
};
use super::streams::{FileReader, FileWriter};
use crate::sandbox::{CellState, Descriptor, FolderListing, OpenFile};
use std::sync::Arc;
use toolcell_core::services::files::{FileRequest, MAX_PATH, MAX_TRANSFER, OpenHow, Status, Subject};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
    HostDescriptor, HostDirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

type Fd = Resource<types::Descriptor>;

impl CellState {
    fn descriptor(&self, fd: &Fd) -> FsResult<&Descriptor> {
        Ok(self.table.get(&Resource::new_borrow(fd.rep()))?)
    }

    fn add_descriptor(&mut self, descriptor: Descriptor) -> FsResult<Fd> {
        Ok(Resource::new_own(self.table.push(descriptor)?.rep()))
    }

    fn file(&self, fd: &Fd) -> FsResult<Arc<OpenFile>> {
        self.descriptor(fd)?.file().map_err(guest_error)
    }

    fn path(&self, fd: &Fd, relative: &str) -> FsResult<String> {
        self.descriptor(fd)?.folder().and_then(|folder| folder.join(relative)).map_err(guest_error)
    }

    fn subject_at(&self, fd: &Fd, flags: PathFlags, relative: &str) -> FsResult<Subject> {
        Ok(Subject::Path { path: self.path(fd, relative)?, follow: flags.contains(PathFlags::SYMLINK_FOLLOW) })
    }

    fn writer(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let file = self.descriptor(fd)?.writable_file().map_err(guest_error)?;
        Ok(self.table.push(Box::new(FileWriter::new(file, offset)) as DynOutputStream)?)
    }

    async fn status(&mut self, of: Subject) -> FsResult<Status> {
        self.posix.chosen = None;
        let host = self.host();
        let status = match host.take_last_status(&of) {
            Some(status) => status,
            None => {
                let status = host.status(of.clone()).await.map_err(guest_error)?;
                host.remember_status(of.clone(), status);
                status
            }
        };
        self.posix.chosen = Some((of, status));
        Ok(status)
    }

    async fn perform(&mut self, request: FileRequest) -> FsResult<()> {
        self.host().on_files(request).await.map(drop).map_err(guest_error)
    }
}

impl types::Host for CellState {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied())
    }
}

impl preopens::Host for CellState {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut directories = Vec::new();
        for preopen in self.preopens() {
            let number = self.table.push(Descriptor::Folder(preopen.folder))?.rep();
            directories.push((Resource::new_own(number), preopen.name));
        }
        Ok(directories)
    }
}

impl HostDescriptor for CellState {
    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let how = OpenHow { mode: self.posix.file_mode, ..open_how(follow, open, flags).map_err(guest_error)? };
        let path = self.path(&fd, &path)?;
        let descriptor = self.host().open(path, how).await.map_err(guest_error)?;
        self.add_descriptor(descriptor)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Descriptor>::new_own(fd.rep()))?;
        Ok(())
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let file = self.descriptor(&fd)?.readable_file().map_err(guest_error)?;
        Ok(self.table.push(Box::new(FileReader::new(file, offset)) as DynInputStream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, None)
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let file = self.file(&fd)?;
        let bytes = file.read(offset, length.try_into().unwrap_or(usize::MAX)).await.map_err(guest_error)?;
        let is_at_end = bytes.is_empty() && length > 0;
        Ok((bytes.into(), is_at_end))
    }

    /// Many guests take it that all bytes are written, although the interface does not promise that.
    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, mut offset: u64) -> FsResult<u64> {
        let (file, bytes) = (self.file(&fd)?, bytes::Bytes::from(bytes));
        for piece in bytes.chunks(MAX_TRANSFER) {
            offset = file.write(Some(offset), bytes.slice_ref(piece)).await.map_err(guest_error)?;
        }
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.perform(FileRequest::SetSize { file: self.file(&fd)?.id, size }).await
    }

    /// Advice changes no result, so it is not worth a request.
    async fn advise(&mut self, fd: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.file(&fd).map(drop)
    }

    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        self.perform(FileRequest::Sync(self.descriptor(&fd)?.subject())).await
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(descriptor_flags(self.descriptor(&fd)?))
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(match self.descriptor(&fd)? {
            Descriptor::Folder(_) => DescriptorType::Directory,
            Descriptor::File(_) => DescriptorType::RegularFile,
        })
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.status(self.descriptor(&fd)?.subject()).await.map(descriptor_stat)
    }

    async fn stat_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        self.status(self.subject_at(&fd, follow, &path)?).await.map(descriptor_stat)
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        self.status(self.descriptor(&fd)?.subject()).await.map(metadata_hash)
    }

    async fn metadata_hash_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        self.status(self.subject_at(&fd, follow, &path)?).await.map(metadata_hash)
    }

    async fn is_same_object(&mut self, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        let (one, other) = (self.metadata_hash(fd).await, self.metadata_hash(other).await);
        Ok(one.is_ok_and(|one| other.is_ok_and(|other| one.lower == other.lower)))
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        let of = self.descriptor(&fd)?.subject();
        self.perform(FileRequest::SetTimes { of, accessed: new_time(accessed), modified: new_time(modified) }).await
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let of = self.subject_at(&fd, follow, &path)?;
        self.perform(FileRequest::SetTimes { of, accessed: new_time(accessed), modified: new_time(modified) }).await
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let folder = self.descriptor(&fd)?.folder().map_err(guest_error)?.clone();
        let memory = self.scope().memory.clone();
        let listing = self.host().list(&folder, &memory).await.map_err(guest_error)?;
        Ok(Resource::new_own(self.table.push(listing)?.rep()))
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let path = self.path(&fd, &path)?;
        self.host().read_link(path).await.map_err(guest_error)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.perform(FileRequest::MakeFolder { path: self.path(&fd, &path)?, mode: self.posix.folder_mode }).await
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.perform(FileRequest::RemoveFolder(self.path(&fd, &path)?)).await
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.perform(FileRequest::RemoveFile(self.path(&fd, &path)?)).await
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.perform(FileRequest::Rename { from: self.path(&fd, &path)?, to: self.path(&new_fd, &new_path)? }).await
    }

    async fn link_at(&mut self, fd: Fd, follow: PathFlags, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        if follow.contains(PathFlags::SYMLINK_FOLLOW) {
            return Err(ErrorCode::Invalid.into());
        }
        self.perform(FileRequest::HardLink { from: self.path(&fd, &path)?, to: self.path(&new_fd, &new_path)? }).await
    }

    async fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        if target.len() > MAX_PATH {
            return Err(ErrorCode::NameTooLong.into());
        }
        self.perform(FileRequest::SymbolicLink { target, path: self.path(&fd, &path)? }).await
    }
}

impl HostDirectoryEntryStream for CellState {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let entry = self.table.get_mut(&Resource::<FolderListing>::new_borrow(stream.rep()))?.entries.next();
        Ok(entry.map(|entry| DirectoryEntry { type_: descriptor_type(entry.kind), name: entry.name }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<FolderListing>::new_own(stream.rep()))?;
        Ok(())
    }
}
