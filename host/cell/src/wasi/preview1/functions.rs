//! Each function of preview 1, as the operation that it stands for.

use super::directory::filestat;
use super::io::{buffers_to_fill, buffers_to_write, total};
use super::lookup::{fdstat, read_path};
use super::strings::{sizes, write_bytes, write_strings};
use super::{WasiResult, refused, trap};
use crate::sandbox::{CellState, Descriptor, Open, PositionedFile};
use std::time::Duration;
use toolcell_core::services::files::{FileRequest, NewTime, OpenHow, Status, Subject};
use wasmtime_wasi::p1::types::{
    Advice, CiovecArray, Clockid, Errno, Event, Fd, Fdflags, Fdstat, Filestat, Fstflags, IovecArray, Lookupflags,
    Oflags, Prestat, PrestatDir, Riflags, Rights, Roflags, Sdflags, Signal, Subscription, Whence,
};
use wasmtime_wasi::p1::wasi_snapshot_preview1::WasiSnapshotPreview1;
use wiggle::{GuestMemory, GuestPtr};

type Memory<'a, 'b> = &'a mut GuestMemory<'b>;
type Text = GuestPtr<str>;
type Bytes = GuestPtr<u8>;

impl WasiSnapshotPreview1 for CellState {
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
        Ok(Prestat::Dir(PrestatDir { pr_name_len: self.preopened_name(fd)?.len().try_into()? }))
    }

    fn fd_prestat_dir_name(&mut self, memory: Memory, fd: Fd, buffer: Bytes, room: u32) -> WasiResult {
        let path =
            Some(self.preopened_name(fd)?).filter(|path| path.len() <= room as usize).ok_or(Errno::Nametoolong)?;
        write_bytes(memory, buffer, path.as_bytes()).map(drop)
    }

    async fn fd_close(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult {
        self.close(fd)
    }

    async fn fd_renumber(&mut self, _: Memory<'_, '_>, from: Fd, to: Fd) -> WasiResult {
        self.renumber(from, to)
    }

    async fn fd_fdstat_get(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult<Fdstat> {
        let (mut status, is_stdin) = self.open(fd).map(|open| (fdstat(open), matches!(open, Open::Stdin)))?;
        if is_stdin && self.process().server.as_ref().is_some_and(|server| server.is_stdin_nonblocking) {
            status.fs_flags = Fdflags::NONBLOCK;
        }
        Ok(status)
    }

    fn fd_fdstat_set_flags(&mut self, _: Memory, fd: Fd, flags: Fdflags) -> WasiResult {
        let is_stdin = matches!(self.open(fd)?, Open::Stdin);
        if let Some(server) = self.process().server.as_mut().filter(|_| is_stdin) {
            server.is_stdin_nonblocking = flags.contains(Fdflags::NONBLOCK);
            return Ok(());
        }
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
        let buffers = buffers_to_write(memory, list)?;
        let count = total(&buffers);
        self.write_at(memory, fd, buffers, Some(offset)).await.map(|_| count)
    }

    async fn fd_seek(&mut self, _: Memory<'_, '_>, fd: Fd, offset: i64, whence: Whence) -> WasiResult<u64> {
        self.seek(fd, offset, whence).await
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

    /// Advice changes no result, so it is not worth a request.
    async fn fd_advise(&mut self, _: Memory<'_, '_>, fd: Fd, _: u64, _: u64, _: Advice) -> WasiResult {
        self.open_file(fd).map(drop)
    }

    async fn fd_sync(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult {
        let subject = self.subject(fd)?;
        perform(self, FileRequest::Sync(subject)).await
    }

    async fn fd_datasync(&mut self, memory: Memory<'_, '_>, fd: Fd) -> WasiResult {
        self.fd_sync(memory, fd).await
    }

    async fn fd_filestat_get(&mut self, _: Memory<'_, '_>, fd: Fd) -> WasiResult<Filestat> {
        if let Open::Stdin | Open::Stdout | Open::Stderr = self.open(fd)? {
            return Ok(filestat(Status::default()));
        }
        let subject = self.subject(fd)?;
        self.host().status(subject).await.map(filestat).map_err(refused)
    }

    async fn fd_filestat_set_size(&mut self, _: Memory<'_, '_>, fd: Fd, size: u64) -> WasiResult {
        let Subject::File(file) = self.subject(fd)? else { return Err(Errno::Badf.into()) };
        perform(self, FileRequest::SetSize { file, size }).await
    }

    async fn fd_filestat_set_times(
        &mut self,
        _: Memory<'_, '_>,
        fd: Fd,
        accessed: u64,
        modified: u64,
        flags: Fstflags,
    ) -> WasiResult {
        let request = set_times(self.subject(fd)?, accessed, modified, flags)?;
        perform(self, request).await
    }

    async fn path_open(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
        open: Oflags,
        rights: Rights,
        _: Rights,
        flags: Fdflags,
    ) -> WasiResult<Fd> {
        if flags.intersects(Fdflags::SYNC | Fdflags::DSYNC | Fdflags::RSYNC) {
            return Err(Errno::Notsup.into());
        }
        let how = OpenHow {
            read: rights.contains(Rights::FD_READ) || !rights.contains(Rights::FD_WRITE),
            write: rights.contains(Rights::FD_WRITE),
            create: open.contains(Oflags::CREAT),
            exclusive: open.contains(Oflags::EXCL),
            truncate: open.contains(Oflags::TRUNC),
            only_folder: open.contains(Oflags::DIRECTORY),
            follow: follow.contains(Lookupflags::SYMLINK_FOLLOW),
            mode: None,
        };
        let path = self.path_in(memory, folder, path)?;
        let open = match self.host().open(path, how).await.map_err(refused)? {
            Descriptor::File(file) => Open::File(PositionedFile { file, position: 0, flags }),
            Descriptor::Folder(folder) => Open::Folder { folder, preopened_as: None, listing: None },
        };
        let limit = self.scope().limits().max_handles;
        Ok(u32::try_from(self.process().descriptors.add(open, limit).map_err(trap)?)?.into())
    }

    async fn path_filestat_get(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
    ) -> WasiResult<Filestat> {
        let subject = subject_at(self.path_in(memory, folder, path)?, follow);
        self.host().status(subject).await.map(filestat).map_err(refused)
    }

    async fn path_filestat_set_times(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        follow: Lookupflags,
        path: Text,
        accessed: u64,
        modified: u64,
        flags: Fstflags,
    ) -> WasiResult {
        let request = set_times(subject_at(self.path_in(memory, folder, path)?, follow), accessed, modified, flags)?;
        perform(self, request).await
    }

    async fn path_readlink(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        path: Text,
        buffer: Bytes,
        room: u32,
    ) -> WasiResult<u32> {
        let path = self.path_in(memory, folder, path)?;
        let mut target = self.host().read_link(path).await.map_err(refused)?.into_bytes();
        target.truncate(room as usize);
        write_bytes(memory, buffer, &target)?;
        Ok(target.len().try_into()?)
    }

    async fn path_create_directory(&mut self, memory: Memory<'_, '_>, folder: Fd, path: Text) -> WasiResult {
        let path = self.path_in(memory, folder, path)?;
        perform(self, FileRequest::MakeFolder { path, mode: None }).await
    }

    async fn path_remove_directory(&mut self, memory: Memory<'_, '_>, folder: Fd, path: Text) -> WasiResult {
        let path = self.path_in(memory, folder, path)?;
        perform(self, FileRequest::RemoveFolder(path)).await
    }

    async fn path_unlink_file(&mut self, memory: Memory<'_, '_>, folder: Fd, path: Text) -> WasiResult {
        let path = self.path_in(memory, folder, path)?;
        perform(self, FileRequest::RemoveFile(path)).await
    }

    async fn path_rename(
        &mut self,
        memory: Memory<'_, '_>,
        folder: Fd,
        path: Text,
        new_folder: Fd,
        new_path: Text,
    ) -> WasiResult {
        let (from, to) = (self.path_in(memory, folder, path)?, self.path_in(memory, new_folder, new_path)?);
        perform(self, FileRequest::Rename { from, to }).await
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
        if follow.contains(Lookupflags::SYMLINK_FOLLOW) {
            return Err(Errno::Inval.into());
        }
        let (from, to) = (self.path_in(memory, folder, path)?, self.path_in(memory, new_folder, new_path)?);
        perform(self, FileRequest::HardLink { from, to }).await
    }

    async fn path_symlink(&mut self, memory: Memory<'_, '_>, target: Text, folder: Fd, path: Text) -> WasiResult {
        let path = self.path_in(memory, folder, path)?;
        perform(self, FileRequest::SymbolicLink { target: read_path(memory, target)?, path }).await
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

async fn perform(state: &mut CellState, request: FileRequest) -> WasiResult {
    state.host().on_files(request).await.map(drop).map_err(refused)
}

fn subject_at(path: String, flags: Lookupflags) -> Subject {
    Subject::Path { path, follow: flags.contains(Lookupflags::SYMLINK_FOLLOW) }
}

fn set_times(of: Subject, accessed: u64, modified: u64, flags: Fstflags) -> WasiResult<FileRequest> {
    let new_time = |time, given, now| match (flags.contains(given), flags.contains(now)) {
        (true, true) => Err(Errno::Inval),
        (true, false) => Ok(NewTime::SinceEpoch(Duration::from_nanos(time))),
        (false, true) => Ok(NewTime::Now),
        (false, false) => Ok(NewTime::Unchanged),
    };
    Ok(FileRequest::SetTimes {
        of,
        accessed: new_time(accessed, Fstflags::ATIM, Fstflags::ATIM_NOW)?,
        modified: new_time(modified, Fstflags::MTIM, Fstflags::MTIM_NOW)?,
    })
}
