//! Each function of preview 1, as the operation that it stands for.

use super::WasiResult;
use super::descriptors::{Open, OpenFile, OpenFolder, borrow};
use super::directory::filestat;
use super::io::{buffers_to_fill, buffers_to_write};
use super::process::{sizes, write_bytes, write_strings};
use crate::sandbox::state::Capabilities;
use std::time::Duration;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p1::types::{
    Advice, CiovecArray, Clockid, Errno, Event, Fd, Fdflags, Fdstat, Filestat, Filetype, Fstflags, IovecArray,
    Lookupflags, Oflags, Prestat, PrestatDir, Riflags, Rights, Roflags, Sdflags, Signal, Subscription, Whence,
};
use wasmtime_wasi::p1::wasi_snapshot_preview1::WasiSnapshotPreview1;
use wasmtime_wasi::p2::bindings::filesystem::types::{Datetime, DescriptorFlags, HostDescriptor, NewTimestamp};
use wiggle::{GuestMemory, GuestPtr};

/// No system takes a longer path.
const MAX_PATH: u32 = 32 * 1024;

type Memory<'a, 'b> = &'a mut GuestMemory<'b>;
type Text = GuestPtr<str>;
type Bytes = GuestPtr<u8>;

impl WasiSnapshotPreview1 for Capabilities {
    /// Nothing here copies an unbounded amount out of the guest, so there is no fuel to count.
    fn set_hostcall_fuel(&mut self, _: usize) {}

    fn args_sizes_get(&mut self, _: Memory) -> WasiResult<(u32, u32)> {
        sizes(&self.process().args)
    }

    fn args_get(&mut self, memory: Memory, pointers: GuestPtr<Bytes>, buffer: Bytes) -> WasiResult {
        write_strings(memory, &self.process().args, pointers, buffer)
    }

    fn environ_sizes_get(&mut self, _: Memory) -> WasiResult<(u32, u32)> {
        sizes(&self.process().environment)
    }

    fn environ_get(&mut self, memory: Memory, pointers: GuestPtr<Bytes>, buffer: Bytes) -> WasiResult {
        write_strings(memory, &self.process().environment, pointers, buffer)
    }

    fn clock_res_get(&mut self, _: Memory, _: Clockid) -> WasiResult<u64> {
        Ok(1)
    }

    fn clock_time_get(&mut self, _: Memory, clock: Clockid, _: u64) -> WasiResult<u64> {
        Ok(self.process().now(clock).as_nanos().try_into()?)
    }

    fn random_get(&mut self, memory: Memory, buffer: Bytes, length: u32) -> WasiResult {
        let buffer = memory.as_slice_mut(buffer.as_array(length))?.ok_or(Errno::Fault)?;
        Ok(getrandom::fill(buffer).map_err(|_| Errno::Io)?)
    }

    fn proc_exit(&mut self, _: Memory, status: u32) -> wasmtime::Error {
        wasmtime_wasi::I32Exit(status.cast_signed()).into()
    }

    fn proc_raise(&mut self, _: Memory, _: Signal) -> WasiResult {
        Err(Errno::Notsup.into())
    }

    fn sched_yield(&mut self, _: Memory) -> WasiResult {
        Ok(())
    }

    async fn poll_oneoff(
        &mut self,
        memory: Memory<'_, '_>,
        list: GuestPtr<Subscription>,
        events: GuestPtr<Event>,
        count: u32,
    ) -> WasiResult<u32> {
        self.poll(memory, count, |memory, index| Ok(memory.read(list.add(index)?)?), events).await
    }

    fn fd_prestat_get(&mut self, _: Memory, fd: Fd) -> WasiResult<Prestat> {
        Ok(Prestat::Dir(PrestatDir { pr_name_len: self.mount_path(fd)?.len().try_into()? }))
    }

    fn fd_prestat_dir_name(&mut self, memory: Memory, fd: Fd, buffer: Bytes, room: u32) -> WasiResult {
        let path = Some(self.mount_path(fd)?).filter(|path| path.len() <= room as usize).ok_or(Errno::Nametoolong)?;
        write_bytes(memory, buffer, path.as_bytes()).map(drop)
    }

    async fn fd_close(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult {
        self.close(fd)
    }

    async fn fd_renumber(&mut self, _: Memory<'_, '_>, from: Fd, to: Fd) -> WasiResult {
        self.renumber(from, to)
    }

    async fn fd_fdstat_get(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult<Fdstat> {
        Ok(self.open(fd)?.status())
    }

    fn fd_fdstat_set_flags(&mut self, _: Memory, fd: Fd, flags: Fdflags) -> WasiResult {
        let Open::File(file) = self.open(fd)? else { return Err(Errno::Badf.into()) };
        file.flags =
            Some(flags).filter(|flags| (Fdflags::APPEND | Fdflags::NONBLOCK).contains(*flags)).ok_or(Errno::Inval)?;
        Ok(())
    }

    fn fd_fdstat_set_rights(&mut self, _: Memory, fd: Fd, _: Rights, _: Rights) -> WasiResult {
        self.open(fd).and(Err(Errno::Notsup.into()))
    }

    fn fd_allocate(&mut self, _: Memory, fd: Fd, _: u64, _: u64) -> WasiResult {
        self.open_file(fd).and(Err(Errno::Notsup.into()))
    }

    async fn fd_read(&mut self, memory: Memory<'_, '_>, fd: Fd, list: IovecArray) -> WasiResult<u32> {
        let buffers = buffers_to_fill(memory, list)?;
        self.read_on(memory, fd, buffers).await
    }

    async fn fd_pread(&mut self, memory: Memory<'_, '_>, fd: Fd, list: IovecArray, offset: u64) -> WasiResult<u32> {
        let buffers = buffers_to_fill(memory, list)?;
        self.read_at(memory, fd, buffers, offset).await
    }

    async fn fd_write(&mut self, memory: Memory<'_, '_>, fd: Fd, list: CiovecArray) -> WasiResult<u32> {
        self.write_on(memory, fd, buffers_to_write(memory, list)?).await
    }

    async fn fd_pwrite(&mut self, memory: Memory<'_, '_>, fd: Fd, list: CiovecArray, offset: u64) -> WasiResult<u32> {
        self.write_at(memory, fd, buffers_to_write(memory, list)?, offset).await
    }

    async fn fd_seek(&mut self, _: Memory<'_, '_>, fd: Fd, offset: i64, whence: Whence) -> WasiResult<u64> {
        self.seek(fd, offset, whence)
    }

    fn fd_tell(&mut self, _: Memory, fd: Fd) -> WasiResult<u64> {
        Ok(self.open_file(fd)?.position)
    }

    async fn fd_readdir(
        &mut self,
        memory: Memory<'_, '_>,
        fd: Fd,
        buffer: Bytes,
        room: u32,
        cookie: u64,
    ) -> WasiResult<u32> {
        self.list(memory, fd, buffer.as_array(room), cookie).await
    }

    async fn fd_advise(&mut self, _: Memory<'_, '_>, fd: Fd, offset: u64, length: u64, advice: Advice) -> WasiResult {
        let handle = self.handle(fd)?;
        Ok(self.advise(handle, offset, length, advice.into()).await?)
    }

    async fn fd_sync(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult {
        let handle = self.handle(fd)?;
        Ok(self.sync(handle).await?)
    }

    async fn fd_datasync(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult {
        let handle = self.handle(fd)?;
        Ok(self.sync_data(handle).await?)
    }

    async fn fd_filestat_get(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult<Filestat> {
        if let Open::Stdin | Open::Stdout | Open::Stderr = self.open(fd)? {
            return Ok(Filestat {
                dev: 0,
                ino: 0,
                filetype: Filetype::Unknown,
                nlink: 0,
                size: 0,
                atim: 0,
                mtim: 0,
                ctim: 0,
            });
        }
        let handle = self.handle(fd)?;
        Ok(filestat(self.stat(borrow(&handle)).await?, self.metadata_hash(handle).await?))
    }

    async fn fd_filestat_set_size(&mut self, _: Memory<'_, '_>, fd: Fd, size: u64) -> WasiResult {
        let handle = self.handle(fd)?;
        Ok(self.set_size(handle, size).await?)
    }

    async fn fd_filestat_set_times(
        &mut self,
        _: Memory<'_, '_>,
        fd: Fd,
        access: u64,
        change: u64,
        flags: Fstflags,
    ) -> WasiResult {
        let (handle, (access, change)) = (self.handle(fd)?, new_times(access, change, flags)?);
        Ok(self.set_times(handle, access, change).await?)
    }

    async fn path_open(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
        how: Oflags,
        rights: Rights,
        _: Rights,
        flags: Fdflags,
    ) -> WasiResult<Fd> {
        let mut access = DescriptorFlags::empty();
        for (is_wanted, flag) in [
            (rights.contains(Rights::FD_READ), DescriptorFlags::READ),
            (rights.contains(Rights::FD_WRITE), DescriptorFlags::WRITE),
            (flags.intersects(Fdflags::SYNC | Fdflags::DSYNC | Fdflags::RSYNC), DescriptorFlags::FILE_INTEGRITY_SYNC),
        ] {
            if is_wanted {
                access |= flag;
            }
        }
        let folder = self.folder_handle(folder)?;
        let handle = self.open_at(folder, follow.into(), read_path(memory, path)?, how.into(), access).await?;
        let open = match self.table.get(&handle)? {
            Descriptor::File(_) => Open::File(OpenFile { handle, position: 0, flags, access }),
            Descriptor::Dir(_) => Open::Folder(OpenFolder { handle: Some(handle), ..OpenFolder::default() }),
        };
        self.process().descriptors.add(open)
    }

    async fn path_filestat_get(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
    ) -> WasiResult<Filestat> {
        let (folder, path) = (self.folder_handle(folder)?, read_path(memory, path)?);
        let stat = self.stat_at(borrow(&folder), follow.into(), path.clone()).await?;
        Ok(filestat(stat, self.metadata_hash_at(folder, follow.into(), path).await?))
    }

    async fn path_filestat_set_times(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
        access: u64,
        change: u64,
        flags: Fstflags,
    ) -> WasiResult {
        let (folder, (access, change)) = (self.folder_handle(folder)?, new_times(access, change, flags)?);
        Ok(self.set_times_at(folder, follow.into(), read_path(memory, path)?, access, change).await?)
    }

    async fn path_readlink(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        path: Text,
        buffer: Bytes,
        room: u32,
    ) -> WasiResult<u32> {
        let folder = self.folder_handle(folder)?;
        let mut target = self.readlink_at(folder, read_path(memory, path)?).await?.into_bytes();
        target.truncate(room as usize);
        write_bytes(memory, buffer, &target)?;
        Ok(target.len().try_into()?)
    }

    async fn path_create_directory(&mut self, memory: Memory<'_, '_>, folder: Fd, path: Text) -> WasiResult {
        let folder = self.folder_handle(folder)?;
        Ok(self.create_directory_at(folder, read_path(memory, path)?).await?)
    }

    async fn path_remove_directory(&mut self, memory: Memory<'_, '_>, folder: Fd, path: Text) -> WasiResult {
        let folder = self.folder_handle(folder)?;
        Ok(self.remove_directory_at(folder, read_path(memory, path)?).await?)
    }

    async fn path_unlink_file(&mut self, memory: Memory<'_, '_>, folder: Fd, path: Text) -> WasiResult {
        let folder = self.folder_handle(folder)?;
        Ok(self.unlink_file_at(folder, read_path(memory, path)?).await?)
    }

    async fn path_rename(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        path: Text,
        new_folder: Fd,
        new_path: Text,
    ) -> WasiResult {
        let (folder, new_folder) = (self.folder_handle(folder)?, self.folder_handle(new_folder)?);
        Ok(self.rename_at(folder, read_path(memory, path)?, new_folder, read_path(memory, new_path)?).await?)
    }

    async fn path_link(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
        new_folder: Fd,
        new_path: Text,
    ) -> WasiResult {
        let (folder, new_folder) = (self.folder_handle(folder)?, self.folder_handle(new_folder)?);
        let (path, new_path) = (read_path(memory, path)?, read_path(memory, new_path)?);
        Ok(self.link_at(folder, follow.into(), path, new_folder, new_path).await?)
    }

    async fn path_symlink(&mut self, memory: Memory<'_, '_>, target: Text, folder: Fd, path: Text) -> WasiResult {
        let folder = self.folder_handle(folder)?;
        Ok(self.symlink_at(folder, read_path(memory, target)?, read_path(memory, path)?).await?)
    }

    // Preview 1 can use only the sockets that a module starts with, and it starts with none.

    fn sock_accept(&mut self, _: Memory, fd: Fd, _: Fdflags) -> WasiResult<Fd> {
        self.open(fd).and(Err(Errno::Notsock.into()))
    }

    fn sock_recv(&mut self, _: Memory, fd: Fd, _: IovecArray, _: Riflags) -> WasiResult<(u32, Roflags)> {
        self.open(fd).and(Err(Errno::Notsock.into()))
    }

    fn sock_send(&mut self, _: Memory, fd: Fd, _: CiovecArray, _: u16) -> WasiResult<u32> {
        self.open(fd).and(Err(Errno::Notsock.into()))
    }

    fn sock_shutdown(&mut self, _: Memory, fd: Fd, _: Sdflags) -> WasiResult {
        self.open(fd).and(Err(Errno::Notsock.into()))
    }
}

fn read_path(memory: &GuestMemory, path: Text) -> WasiResult<String> {
    if path.len() > MAX_PATH {
        return Err(Errno::Nametoolong.into());
    }
    Ok(memory.as_cow_str(path)?.into_owned())
}

fn new_times(access: u64, change: u64, flags: Fstflags) -> WasiResult<(NewTimestamp, NewTimestamp)> {
    let new_time = |time, given, now| match (flags.contains(given), flags.contains(now)) {
        (true, true) => Err(Errno::Inval),
        (true, false) => {
            let time = Duration::from_nanos(time);
            Ok(NewTimestamp::Timestamp(Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() }))
        }
        (false, true) => Ok(NewTimestamp::Now),
        (false, false) => Ok(NewTimestamp::NoChange),
    };
    Ok((new_time(access, Fstflags::ATIM, Fstflags::ATIM_NOW)?, new_time(change, Fstflags::MTIM, Fstflags::MTIM_NOW)?))
}
