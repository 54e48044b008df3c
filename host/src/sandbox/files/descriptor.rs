//! The operations on a file or folder: checked here, then done by Wasmtime.

use super::open::{How, open};
use super::quota::{FileQuota, MeteredStream};
use super::scratch_folder::names_scratch_folder;
use crate::sandbox::Remedy;
use crate::sandbox::state::Capabilities;
use crate::text;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream, ErrorCode, HostDescriptor,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

type Fd = Resource<Descriptor>;

fn reborrow(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

/// Every operation on a path comes here, by way of `stat_at` or `check_writable` if not directly.
fn check_name(path: &str) -> FsResult<()> {
    if names_scratch_folder(path) { Err(ErrorCode::Access.into()) } else { Ok(()) }
}

impl types::Host for Capabilities {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        self.filesystem().filesystem_error_code(error)
    }
}

impl Capabilities {
    /// Wasmtime's own implementation.
    pub(super) fn filesystem(&mut self) -> WasiFilesystemCtxView<'_> {
        let (wasi, table) = self.wasi();
        WasiFilesystemCtxView { ctx: wasi.context.filesystem(), table }
    }

    fn quota(&mut self) -> &mut FileQuota {
        &mut self.wasi().0.files
    }

    fn refuse<T>(&mut self, request: String, remedy: Remedy) -> FsResult<T> {
        self.deny(request, remedy);
        Err(ErrorCode::NotPermitted.into())
    }

    fn refuse_special_file<T>(&mut self, path: &str) -> FsResult<T> {
        self.refuse(format!("opening `{}`", text::name(path)), Remedy::never("no grant opens a FIFO, socket or device"))
    }

    fn check_writable(&mut self, fd: &Fd, path: &str) -> FsResult<()> {
        check_name(path)?;
        match self.table.get(fd)? {
            Descriptor::Dir(dir) if dir.perms.write_not_permitted() => {
                let request = format!("changing `{}` in a read-only folder", text::name(path));
                self.refuse(request, Remedy::grant(r#"fs = [{ host = "...", guest = "...", write = true }]"#))
            }
            _ => Ok(()),
        }
    }

    fn count_created(&mut self, fd: &Fd, path: &str) -> FsResult<()> {
        self.check_writable(fd, path)?;
        self.quota().count_created().map_err(FsError::trap)
    }

    /// Looks before it opens, since merely opening a device can have an effect.
    async fn check_path(&mut self, fd: &Fd, path: &str, how: How) -> FsResult<()> {
        use DescriptorType::{Directory, RegularFile, SymbolicLink};
        match self.stat_at(reborrow(fd), how.path, path.to_owned()).await {
            Ok(DescriptorStat { type_: RegularFile | Directory | SymbolicLink, .. }) => Ok(()),
            Ok(_) => self.refuse_special_file(path),
            Err(error) => match error.downcast_ref() {
                Some(ErrorCode::NoEntry) if how.open.contains(OpenFlags::CREATE) => self.count_created(fd, path),
                Some(ErrorCode::NotPermitted) => {
                    let request = format!("`{}`, which leads out of its folder", text::name(path));
                    self.refuse(request, Remedy::grant(r#"fs = [{ host = "...", guest = "..." }]"#))
                }
                _ => Err(error),
            },
        }
    }

    /// Pays for `bytes` at `offset`, and for the hole before them: a hole costs whoever copies the file.
    fn pay(&mut self, fd: &Fd, offset: u64, bytes: usize) -> FsResult<()> {
        let hole = if offset == 0 { 0 } else { offset.saturating_sub(self.size(fd)?) };
        self.quota().writes.spend(hole.saturating_add(bytes as u64)).map_err(FsError::trap)
    }

    /// `fstat` of an open file does not wait, so this needs no other thread.
    pub(in crate::sandbox) fn size(&self, fd: &Fd) -> FsResult<u64> {
        match self.table.get(fd)? {
            Descriptor::File(file) => Ok(file.file.metadata()?.len()),
            Descriptor::Dir(_) => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    fn meter(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let metered = MeteredStream { stream: self.table.delete(stream)?, quota: self.quota().writes.clone() };
        Ok(self.table.push(Box::new(metered) as DynOutputStream)?)
    }
}

/// Passes on the operations that need no check of ours.
macro_rules! unchanged {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        async fn $name(&mut self, fd: Fd, $($argument: $ty),*) -> $result {
            self.filesystem().$name(fd, $($argument),*).await
        }
    )*};
}

impl HostDescriptor for Capabilities {
    unchanged! {
        fn advise(offset: u64, length: u64, advice: Advice) -> FsResult<()>;
        fn sync_data() -> FsResult<()>;
        fn sync() -> FsResult<()>;
        fn get_flags() -> FsResult<DescriptorFlags>;
        fn get_type() -> FsResult<DescriptorType>;
        fn set_times(access: NewTimestamp, change: NewTimestamp) -> FsResult<()>;
        fn read(length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)>;
        fn stat() -> FsResult<DescriptorStat>;
        fn is_same_object(other: Fd) -> wasmtime::Result<bool>;
        fn metadata_hash() -> FsResult<MetadataHashValue>;
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        HostDescriptor::drop(&mut self.filesystem(), fd)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.filesystem().read_via_stream(fd, offset)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let entries = self.read_entries(fd).await?;
        Ok(Resource::new_own(self.table.push(entries)?.rep()))
    }

    async fn stat_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        check_name(&path)?;
        self.filesystem().stat_at(fd, follow, path).await
    }

    async fn metadata_hash_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        check_name(&path)?;
        self.filesystem().metadata_hash_at(fd, follow, path).await
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        check_name(&path)?;
        self.filesystem().readlink_at(fd, path).await
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        access: NewTimestamp,
        change: NewTimestamp,
    ) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        if !follow.contains(PathFlags::SYMLINK_FOLLOW) {
            return self.filesystem().set_times_at(fd, follow, path, access, change).await;
        }
        // To follow a link Wasmtime would open the file itself, which for a FIFO never returns.
        let file = self.open_at(fd, follow, path, OpenFlags::empty(), DescriptorFlags::READ).await?;
        let result = self.set_times(reborrow(&file), access, change).await;
        self.table.delete(file)?;
        result
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        open_flags: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let how = How { path: follow, open: open_flags, descriptor: flags };
        if how.writes() {
            self.check_writable(&fd, &path)?;
        }
        self.check_path(&fd, &path, how).await?;
        let Descriptor::Dir(folder) = self.table.get(&fd)? else { return Err(ErrorCode::NotDirectory.into()) };
        let Some(opened) = open(folder.clone(), path.clone(), how).await? else {
            return self.refuse_special_file(&path);
        };
        let file = match &opened {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(dir) => &dir.dir,
        };
        self.quota().count_open(file).map_err(FsError::trap)?;
        Ok(self.table.push(opened)?)
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.pay(&fd, offset, bytes.len())?;
        self.filesystem().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.pay(&fd, size, 0)?;
        self.filesystem().set_size(fd, size).await
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.pay(&fd, offset, 0)?;
        let stream = self.filesystem().write_via_stream(fd, offset)?;
        self.meter(stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.filesystem().append_via_stream(fd)?;
        self.meter(stream)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        // Libraries make sure of a folder by creating it, which must not count each time.
        if self.stat_at(reborrow(&fd), PathFlags::empty(), path.clone()).await.is_ok() {
            return Err(ErrorCode::Exist.into());
        }
        self.count_created(&fd, &path)?;
        self.filesystem().create_directory_at(fd, path).await
    }

    async fn link_at(&mut self, fd: Fd, follow: PathFlags, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        self.count_created(&new_fd, &new_path)?;
        self.filesystem().link_at(fd, follow, path, new_fd, new_path).await
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        self.check_writable(&new_fd, &new_path)?;
        self.filesystem().rename_at(fd, path, new_fd, new_path).await
    }

    /// A link cannot lead the guest out, but it would lead any program that reads the folder later.
    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        self.refuse(
            format!("creating the symbolic link `{}`", text::name(&path)),
            Remedy::never("no grant allows that"),
        )
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        self.filesystem().remove_directory_at(fd, path).await
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        self.filesystem().unlink_file_at(fd, path).await
    }
}
