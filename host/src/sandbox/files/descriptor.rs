//! The operations on a file or folder: checked here, then done by Wasmtime.

use super::ledger::Metered;
use crate::sandbox::state::Inner;
use crate::text;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream, ErrorCode, HostDescriptor,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

type Fd = Resource<Descriptor>;

fn again(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

impl Inner {
    fn refuse<T>(&mut self, request: String, remedy: &str) -> FsResult<T> {
        self.trail().deny(request, remedy);
        Err(ErrorCode::NotPermitted.into())
    }

    fn check_writable(&mut self, fd: &Fd, path: &str) -> FsResult<()> {
        match self.table.get(fd)? {
            Descriptor::Dir(dir) if dir.perms.write_not_permitted() => {
                let request = format!("changing `{}` in a read-only folder", text::name(path));
                self.refuse(request, "fs = [{ host = \"...\", guest = \"...\", write = true }]")
            }
            _ => Ok(()),
        }
    }

    fn create(&mut self, fd: &Fd, path: &str) -> FsResult<()> {
        self.check_writable(fd, path)?;
        self.ledger().create().map_err(FsError::trap)
    }

    /// Opening a FIFO or a device can block its thread for good, and no time-out frees that.
    fn check_ordinary(&mut self, kind: DescriptorType, path: &str) -> FsResult<()> {
        match kind {
            DescriptorType::RegularFile | DescriptorType::Directory | DescriptorType::SymbolicLink => Ok(()),
            _ => self.refuse(format!("opening `{}`", text::name(path)), "no grant opens a FIFO, socket or device"),
        }
    }

    /// Pays for `bytes` at `offset`, and for the hole before them: a hole costs whoever copies the file.
    async fn pay(&mut self, fd: &Fd, offset: u64, bytes: usize) -> FsResult<()> {
        let hole = offset.saturating_sub(self.stat(again(fd)).await?.size);
        self.ledger().allowance.spend(hole.saturating_add(bytes as u64)).map_err(FsError::trap)
    }

    fn meter(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let metered = Metered { stream: self.table.delete(stream)?, allowance: self.ledger().allowance.clone() };
        Ok(self.table.push(Box::new(metered) as DynOutputStream)?)
    }
}

/// The operations that need no check of ours.
macro_rules! unchanged {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        async fn $name(&mut self, fd: Fd, $($argument: $ty),*) -> $result {
            self.filesystem().$name(fd, $($argument),*).await
        }
    )*};
}

impl HostDescriptor for Inner {
    unchanged! {
        fn advise(offset: u64, length: u64, advice: Advice) -> FsResult<()>;
        fn sync_data() -> FsResult<()>;
        fn sync() -> FsResult<()>;
        fn get_flags() -> FsResult<DescriptorFlags>;
        fn get_type() -> FsResult<DescriptorType>;
        fn set_times(access: NewTimestamp, change: NewTimestamp) -> FsResult<()>;
        fn read(length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)>;
        fn stat() -> FsResult<DescriptorStat>;
        fn stat_at(flags: PathFlags, path: String) -> FsResult<DescriptorStat>;
        fn readlink_at(path: String) -> FsResult<String>;
        fn is_same_object(other: Fd) -> wasmtime::Result<bool>;
        fn metadata_hash() -> FsResult<MetadataHashValue>;
        fn metadata_hash_at(flags: PathFlags, path: String) -> FsResult<MetadataHashValue>;
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        HostDescriptor::drop(&mut self.filesystem(), fd)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.filesystem().read_via_stream(fd, offset)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let stream = self.filesystem().read_directory(fd).await?;
        self.charge_listing(stream)
    }

    /// To follow a link Wasmtime opens the file, which for a FIFO never returns.
    async fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        access: NewTimestamp,
        change: NewTimestamp,
    ) -> FsResult<()> {
        let policy = self.policy.clone();
        let _no_renames = policy.paths.read().await;
        let stat = self.stat_at(again(&fd), follow, path.clone()).await?;
        self.check_ordinary(stat.type_, &path)?;
        self.filesystem().set_times_at(fd, follow, path, access, change).await
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        if open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || flags.contains(DescriptorFlags::WRITE) {
            self.check_writable(&fd, &path)?;
        }
        let policy = self.policy.clone();
        let _no_renames = policy.paths.read().await;
        match self.stat_at(again(&fd), follow, path.clone()).await {
            Ok(stat) => self.check_ordinary(stat.type_, &path)?,
            Err(error) => match error.downcast_ref() {
                Some(ErrorCode::NoEntry) if open.contains(OpenFlags::CREATE) => self.create(&fd, &path)?,
                Some(ErrorCode::NotPermitted) => {
                    let request = format!("`{}`, which leads out of its folder", text::name(&path));
                    return self.refuse(request, "fs = [{ host = \"...\", guest = \"...\" }]");
                }
                _ => return Err(error),
            },
        }
        let opened = self.filesystem().open_at(fd, follow, path, open, flags).await?;
        let (wasi, table, ..) = self.parts();
        let file = match table.get(&opened)? {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(dir) => &dir.dir,
        };
        wasi.files.hold(file, &policy).map_err(FsError::trap)?;
        Ok(opened)
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.pay(&fd, offset, bytes.len()).await?;
        self.filesystem().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.pay(&fd, size, 0).await?;
        self.filesystem().set_size(fd, size).await
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        // The interface leaves no way to wait here, and `fstat` of an open file does not.
        if let (Descriptor::File(file), 1..) = (self.table.get(&fd)?, offset) {
            let hole = offset.saturating_sub(file.file.metadata()?.len());
            self.ledger().allowance.spend(hole).map_err(FsError::trap)?;
        }
        let stream = self.filesystem().write_via_stream(fd, offset)?;
        self.meter(stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.filesystem().append_via_stream(fd)?;
        self.meter(stream)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        // Libraries make sure of a folder by creating it, which must not count each time.
        if self.stat_at(again(&fd), PathFlags::empty(), path.clone()).await.is_ok() {
            return Err(ErrorCode::Exist.into());
        }
        self.create(&fd, &path)?;
        self.filesystem().create_directory_at(fd, path).await
    }

    async fn link_at(&mut self, fd: Fd, follow: PathFlags, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        self.create(&new_fd, &new_path)?;
        let policy = self.policy.clone();
        let _no_opens = policy.paths.write().await;
        self.filesystem().link_at(fd, follow, path, new_fd, new_path).await
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.check_writable(&fd, &path)?;
        self.check_writable(&new_fd, &new_path)?;
        let policy = self.policy.clone();
        let _no_opens = policy.paths.write().await;
        self.filesystem().rename_at(fd, path, new_fd, new_path).await
    }

    /// A link cannot lead the guest out, but it would lead any program that reads the folder later.
    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        self.refuse(format!("creating the symbolic link `{}`", text::name(&path)), "no grant allows that")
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
