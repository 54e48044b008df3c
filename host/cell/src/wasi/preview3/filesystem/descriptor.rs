//! The operations on a file or a folder, each as a request to the server.
//!
//! The generated bindings name Wasmtime's own type for the resource. Ours stands in the table under the same number.

use super::convert::{
    descriptor_flags, descriptor_stat, descriptor_type, guest_error, metadata_hash, new_time, open_how,
};
use super::streams::{self, Ending};
use crate::sandbox::{CellState, Descriptor, FileResult, HostPort};
use futures_util::{StreamExt, TryStreamExt, stream};
use toolcell_core::services::files::{FileError, FileRequest, MAX_PATH, Status, Subject};
use wasmtime::component::{Access, Accessor, HasData, Resource, StreamReader};
use wasmtime_wasi::p3::bindings::filesystem::preopens;
use wasmtime_wasi::p3::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode, HostDescriptor,
    HostDescriptorWithStore, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p3::filesystem::{FilesystemError, FilesystemResult};

/// Each of a guest's streams may hold a piece of this size that it has yet to take.
const PIECE: usize = 64 * 1024;

type Fd = Resource<types::Descriptor>;

/// Gives the generated bindings the cell's state.
pub(super) struct HasCellState;

impl HasData for HasCellState {
    type Data<'a> = &'a mut CellState;
}

#[derive(Clone)]
struct Opened {
    descriptor: Descriptor,
    /// They only report how it was opened. What may be done is for the server to say.
    flags: DescriptorFlags,
}

/// A descriptor, taken out of the store for the length of one operation.
struct Target {
    descriptor: Descriptor,
    host: HostPort,
}

impl CellState {
    fn opened(&self, fd: &Fd) -> wasmtime::Result<&Opened> {
        Ok(self.table.get(&Resource::new_borrow(fd.rep()))?)
    }

    fn add_opened(&mut self, descriptor: Descriptor, flags: DescriptorFlags) -> wasmtime::Result<Fd> {
        Ok(Resource::new_own(self.table.push(Opened { descriptor, flags })?.rep()))
    }

    fn target(&mut self, fd: &Fd) -> wasmtime::Result<Target> {
        Ok(Target { descriptor: self.opened(fd)?.descriptor.clone(), host: self.host().clone() })
    }
}

impl Target {
    fn of<T>(store: &Accessor<T, HasCellState>, fd: &Fd) -> FilesystemResult<Self> {
        store.with(|mut store| store.get().target(fd)).map_err(FilesystemError::trap)
    }

    /// It takes the text, so that an operation which waits holds none longer than a path.
    fn path(&self, relative: String) -> FilesystemResult<String> {
        self.descriptor.folder().and_then(|folder| folder.join(&relative)).map_err(guest_error)
    }

    fn subject_at(&self, flags: PathFlags, relative: String) -> FilesystemResult<Subject> {
        Ok(Subject::Path { path: self.path(relative)?, follow: flags.contains(PathFlags::SYMLINK_FOLLOW) })
    }

    async fn perform(&self, request: FileRequest) -> FilesystemResult<()> {
        self.host.on_files(request).await.map(drop).map_err(guest_error)
    }

    async fn status(&self) -> FilesystemResult<Status> {
        self.host.status(self.descriptor.subject()).await.map_err(guest_error)
    }

    async fn status_at(&self, flags: PathFlags, relative: String) -> FilesystemResult<Status> {
        self.host.status(self.subject_at(flags, relative)?).await.map_err(guest_error)
    }

    async fn set_times(&self, of: Subject, accessed: NewTimestamp, modified: NewTimestamp) -> FilesystemResult<()> {
        let [accessed, modified] = [accessed, modified].map(|time| new_time(time).map_err(guest_error));
        self.perform(FileRequest::SetTimes { of, accessed: accessed?, modified: modified? }).await
    }
}

impl types::Host for CellState {
    fn convert_error_code(&mut self, error: FilesystemError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }
}

impl preopens::Host for CellState {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut directories = Vec::new();
        for preopen in self.preopens() {
            let descriptor = Descriptor::Folder(preopen.folder);
            let flags = descriptor_flags(&descriptor);
            directories.push((self.add_opened(descriptor, flags)?, preopen.name));
        }
        Ok(directories)
    }
}

impl HostDescriptor for CellState {
    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        Ok(self.table.delete(Resource::<Opened>::new_own(fd.rep())).map(drop)?)
    }
}

impl<T> HostDescriptorWithStore<T> for HasCellState {
    async fn open_at(
        store: &Accessor<T, Self>,
        fd: Fd,
        follow: PathFlags,
        path: String,
        open: OpenFlags,
        asked: DescriptorFlags,
    ) -> FilesystemResult<Fd> {
        let (target, how) = (Target::of(store, &fd)?, open_how(follow, open, asked).map_err(guest_error)?);
        let descriptor = target.host.open(target.path(path)?, how).await.map_err(guest_error)?;
        let flags = descriptor_flags(&descriptor) & (asked | DescriptorFlags::READ | DescriptorFlags::WRITE);
        store.with(|mut store| store.get().add_opened(descriptor, flags)).map_err(FilesystemError::trap)
    }

    fn read_via_stream(
        mut store: Access<T, Self>,
        fd: Fd,
        offset: u64,
    ) -> wasmtime::Result<(StreamReader<u8>, Ending)> {
        let file = store.get().opened(&fd)?.descriptor.readable_file();
        let pieces = stream::try_unfold((file, offset), async |(file, offset)| {
            let file = file?;
            let piece = file.read(offset, PIECE).await?;
            let next = offset.saturating_add(piece.len() as u64);
            FileResult::Ok((!piece.is_empty()).then_some((piece, (Ok(file), next))))
        });
        streams::read(store, pieces.boxed())
    }

    fn write_via_stream(
        mut store: Access<T, Self>,
        fd: Fd,
        bytes: StreamReader<u8>,
        offset: u64,
    ) -> wasmtime::Result<Ending> {
        let file = store.get().opened(&fd)?.descriptor.writable_file();
        streams::write(store, bytes, file, Some(offset))
    }

    fn append_via_stream(mut store: Access<T, Self>, fd: Fd, bytes: StreamReader<u8>) -> wasmtime::Result<Ending> {
        let file = store.get().opened(&fd)?.descriptor.writable_file();
        streams::write(store, bytes, file, None)
    }

    fn read_directory(mut store: Access<T, Self>, fd: Fd) -> wasmtime::Result<(StreamReader<DirectoryEntry>, Ending)> {
        let (Target { descriptor, host }, memory) = (store.get().target(&fd)?, store.get().scope().memory.clone());
        let entries = async move {
            let entries = host.list(descriptor.folder()?, &memory).await?;
            let entry = |name, kind| Ok(Some(DirectoryEntry { type_: descriptor_type(kind), name }));
            FileResult::Ok(stream::iter(entries.map(move |it| entry(it.name, it.kind))))
        };
        streams::read(store, stream::once(entries).try_flatten().boxed())
    }

    /// Advice changes no result, so it is not worth a request.
    async fn advise(store: &Accessor<T, Self>, fd: Fd, _: u64, _: u64, _: Advice) -> FilesystemResult<()> {
        Target::of(store, &fd)?.descriptor.file().map(drop).map_err(guest_error)
    }

    async fn sync(store: &Accessor<T, Self>, fd: Fd) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        target.perform(FileRequest::Sync(target.descriptor.subject())).await
    }

    async fn sync_data(store: &Accessor<T, Self>, fd: Fd) -> FilesystemResult<()> {
        Self::sync(store, fd).await
    }

    async fn get_flags(store: &Accessor<T, Self>, fd: Fd) -> FilesystemResult<DescriptorFlags> {
        store.with(|mut store| store.get().opened(&fd).map(|opened| opened.flags)).map_err(FilesystemError::trap)
    }

    async fn get_type(store: &Accessor<T, Self>, fd: Fd) -> FilesystemResult<DescriptorType> {
        Ok(match Target::of(store, &fd)?.descriptor {
            Descriptor::Folder(_) => DescriptorType::Directory,
            Descriptor::File(_) => DescriptorType::RegularFile,
        })
    }

    async fn set_size(store: &Accessor<T, Self>, fd: Fd, size: u64) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        let file = target.descriptor.writable_file().map_err(guest_error)?;
        target.perform(FileRequest::SetSize { file: file.id, size }).await
    }

    async fn set_times(
        store: &Accessor<T, Self>,
        fd: Fd,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        target.set_times(target.descriptor.subject(), accessed, modified).await
    }

    async fn set_times_at(
        store: &Accessor<T, Self>,
        fd: Fd,
        follow: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        target.set_times(target.subject_at(follow, path)?, accessed, modified).await
    }

    async fn stat(store: &Accessor<T, Self>, fd: Fd) -> FilesystemResult<DescriptorStat> {
        Target::of(store, &fd)?.status().await.map(descriptor_stat)
    }

    async fn stat_at(
        store: &Accessor<T, Self>,
        fd: Fd,
        follow: PathFlags,
        path: String,
    ) -> FilesystemResult<DescriptorStat> {
        Target::of(store, &fd)?.status_at(follow, path).await.map(descriptor_stat)
    }

    async fn metadata_hash(store: &Accessor<T, Self>, fd: Fd) -> FilesystemResult<MetadataHashValue> {
        Target::of(store, &fd)?.status().await.map(metadata_hash)
    }

    async fn metadata_hash_at(
        store: &Accessor<T, Self>,
        fd: Fd,
        follow: PathFlags,
        path: String,
    ) -> FilesystemResult<MetadataHashValue> {
        Target::of(store, &fd)?.status_at(follow, path).await.map(metadata_hash)
    }

    async fn is_same_object(store: &Accessor<T, Self>, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        let (one, other) = (Self::metadata_hash(store, fd).await, Self::metadata_hash(store, other).await);
        Ok(one.is_ok_and(|one| other.is_ok_and(|other| one.lower == other.lower)))
    }

    async fn readlink_at(store: &Accessor<T, Self>, fd: Fd, path: String) -> FilesystemResult<String> {
        let target = Target::of(store, &fd)?;
        target.host.read_link(target.path(path)?).await.map_err(guest_error)
    }

    async fn create_directory_at(store: &Accessor<T, Self>, fd: Fd, path: String) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        target.perform(FileRequest::MakeFolder { path: target.path(path)?, mode: None }).await
    }

    async fn remove_directory_at(store: &Accessor<T, Self>, fd: Fd, path: String) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        target.perform(FileRequest::RemoveFolder(target.path(path)?)).await
    }

    async fn unlink_file_at(store: &Accessor<T, Self>, fd: Fd, path: String) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        target.perform(FileRequest::RemoveFile(target.path(path)?)).await
    }

    async fn rename_at(
        store: &Accessor<T, Self>,
        fd: Fd,
        path: String,
        new_fd: Fd,
        new_path: String,
    ) -> FilesystemResult<()> {
        let target = Target::of(store, &fd)?;
        let (from, to) = (target.path(path)?, Target::of(store, &new_fd)?.path(new_path)?);
        target.perform(FileRequest::Rename { from, to }).await
    }

    async fn link_at(
        store: &Accessor<T, Self>,
        fd: Fd,
        follow: PathFlags,
        path: String,
        new_fd: Fd,
        new_path: String,
    ) -> FilesystemResult<()> {
        if follow.contains(PathFlags::SYMLINK_FOLLOW) {
            return Err(ErrorCode::Invalid.into());
        }
        let target = Target::of(store, &fd)?;
        let (from, to) = (target.path(path)?, Target::of(store, &new_fd)?.path(new_path)?);
        target.perform(FileRequest::HardLink { from, to }).await
    }

    async fn symlink_at(store: &Accessor<T, Self>, fd: Fd, to: String, path: String) -> FilesystemResult<()> {
        if to.len() > MAX_PATH {
            return Err(guest_error(FileError::NameTooLong));
        }
        let target = Target::of(store, &fd)?;
        target.perform(FileRequest::SymbolicLink { target: to, path: target.path(path)? }).await
    }
}
