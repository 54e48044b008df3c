//! Reading and writing through lists of buffers.
//!
//! Each function moves all that was asked for, as a system call on a file does. Many programs count on that.

use super::strings::write_bytes;
use super::{WasiResult, refused, trap};
use crate::sandbox::{CellState, Open};
use bytes::Bytes;
use toolcell_core::lane;
use toolcell_core::services::files::{MAX_TRANSFER, Subject};
use wasmtime_wasi::p1::types::{CiovecArray, Errno, Fd, Fdflags, IovecArray, Whence};
use wiggle::{GuestMemory, GuestPtr};

/// POSIX systems have the same limit.
const MAX_BUFFERS: u32 = 1024;

type Buffer = GuestPtr<[u8]>;

pub(super) fn buffers_to_fill(memory: &GuestMemory, list: IovecArray) -> WasiResult<Vec<Buffer>> {
    checked(list.len(), list.iter().map(|at| Ok(memory.read(at?).map(|it| it.buf.as_array(it.buf_len))?)))
}

pub(super) fn buffers_to_write(memory: &GuestMemory, list: CiovecArray) -> WasiResult<Vec<Buffer>> {
    checked(list.len(), list.iter().map(|at| Ok(memory.read(at?).map(|it| it.buf.as_array(it.buf_len))?)))
}

/// Their lengths then add up to a `u32`.
fn checked(count: u32, buffers: impl Iterator<Item = WasiResult<Buffer>>) -> WasiResult<Vec<Buffer>> {
    if count > MAX_BUFFERS {
        return Err(Errno::Inval.into());
    }
    let mut buffers = buffers.collect::<WasiResult<Vec<_>>>()?;
    buffers.retain(|buffer| buffer.len() > 0);
    buffers.iter().try_fold(0u32, |sum, buffer| sum.checked_add(buffer.len())).ok_or(Errno::Inval)?;
    Ok(buffers)
}

pub(super) fn total(buffers: &[Buffer]) -> u32 {
    buffers.iter().map(Buffer::len).sum()
}

/// Copies as much of `bytes` as fits, and leaves in `buffers` what is still empty.
fn scatter(memory: &mut GuestMemory, buffers: &mut Vec<Buffer>, mut bytes: &[u8]) -> WasiResult {
    while let Some(buffer) = buffers.first_mut().filter(|_| !bytes.is_empty()) {
        let (part, rest) = bytes.split_at(bytes.len().min(buffer.len() as usize));
        *buffer = write_bytes(memory, buffer.as_ptr(), part)?.as_array(buffer.len() - part.len() as u32);
        bytes = rest;
        buffers.retain(|buffer| buffer.len() > 0);
    }
    Ok(())
}

/// Takes the next chunk off the front of `buffers`.
fn gather(memory: &GuestMemory, buffers: &mut Vec<Buffer>) -> WasiResult<Vec<u8>> {
    let mut chunk = Vec::new();
    for buffer in buffers.iter_mut() {
        let length = buffer.len().min((MAX_TRANSFER - chunk.len()) as u32);
        chunk.extend_from_slice(&memory.as_cow(buffer.as_ptr().as_array(length))?);
        *buffer = buffer.as_ptr().add(length)?.as_array(buffer.len() - length);
    }
    buffers.retain(|buffer| buffer.len() > 0);
    Ok(chunk)
}

impl CellState {
    pub(super) async fn read_on(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        mut buffers: Vec<Buffer>,
    ) -> WasiResult<u32> {
        match self.open(fd)? {
            Open::Stdin => {
                let bytes = self.read_stdin(total(&buffers) as usize).await?;
                lane::before_work_on(bytes.len()).await;
                scatter(memory, &mut buffers, &bytes)?;
                Ok(bytes.len() as u32)
            }
            Open::File(file) => {
                let position = file.position;
                let count = self.read_at(memory, fd, buffers, position).await?;
                self.open_file(fd)?.position = position.saturating_add(count.into());
                Ok(count)
            }
            Open::Folder { .. } => Err(Errno::Isdir.into()),
            Open::Stdout | Open::Stderr => Err(Errno::Badf.into()),
        }
    }

    async fn read_stdin(&mut self, length: usize) -> WasiResult<Bytes> {
        let process = self.process();
        match &process.server {
            None => Ok(process.stdin.split_to(process.stdin.len().min(length))),
            Some(server) if server.is_stdin_nonblocking && !server.pipes.poll_input() => Err(Errno::Again.into()),
            Some(server) => {
                server.pipes.wait_for_input().await;
                Ok(server.pipes.read(length).unwrap_or_default())
            }
        }
    }

    pub(super) async fn read_at(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        mut buffers: Vec<Buffer>,
        offset: u64,
    ) -> WasiResult<u32> {
        let file = self.open_file(fd)?.file.clone();
        let (wanted, mut count) = (total(&buffers), 0);
        while count < wanted {
            let length = MAX_TRANSFER.min((wanted - count) as usize);
            let bytes = file.read(offset.saturating_add(count.into()), length).await.map_err(refused)?;
            scatter(memory, &mut buffers, &bytes)?;
            count += bytes.len() as u32;
            if bytes.len() < length {
                break;
            }
        }
        Ok(count)
    }

    pub(super) async fn write_on(&mut self, memory: &GuestMemory<'_>, fd: Fd, buffers: Vec<Buffer>) -> WasiResult<u32> {
        let count = total(&buffers);
        let stream = match self.open(fd)? {
            Open::Stdout => &self.wasi().0.stdout,
            Open::Stderr => &self.wasi().0.stderr,
            Open::File(file) => {
                // The system finds the end of the file, so calls that append to one do not overwrite each other.
                let offset = (!file.flags.contains(Fdflags::APPEND)).then_some(file.position);
                if let Some(position) = self.write_at(memory, fd, buffers, offset).await? {
                    self.open_file(fd)?.position = position;
                }
                return Ok(count);
            }
            Open::Stdin | Open::Folder { .. } => return Err(Errno::Badf.into()),
        };
        lane::before_work_on(count as usize).await;
        for buffer in buffers {
            stream.push(&memory.as_cow(buffer)?).map_err(trap)?;
        }
        Ok(count)
    }

    /// With no `offset` it appends. It gives the position after the last byte, if there was one.
    pub(super) async fn write_at(
        &mut self,
        memory: &GuestMemory<'_>,
        fd: Fd,
        mut buffers: Vec<Buffer>,
        offset: Option<u64>,
    ) -> WasiResult<Option<u64>> {
        let file = self.open_file(fd)?.file.clone();
        let mut end = None;
        while !buffers.is_empty() {
            let next = offset.map(|start| end.unwrap_or(start));
            end = Some(file.write(next, gather(memory, &mut buffers)?.into()).await.map_err(refused)?);
        }
        Ok(end)
    }

    pub(super) async fn seek(&mut self, fd: Fd, offset: i64, whence: Whence) -> WasiResult<u64> {
        let open = self.open_file(fd)?;
        let (file, position) = (open.file.id, open.position);
        let start = match whence {
            Whence::Set => 0,
            Whence::Cur => position,
            Whence::End => self.host().status(Subject::File(file)).await.map_err(refused)?.size,
        };
        let position = start.checked_add_signed(offset).ok_or(Errno::Inval)?;
        self.open_file(fd)?.position = position;
        Ok(position)
    }
}
