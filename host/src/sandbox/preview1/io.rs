//! Reading and writing through lists of buffers.
//!
//! Each function moves all that was asked for, as a system call on a file does. Many programs count on that.

use super::descriptors::{Handle, Open, borrow};
use super::process::write_bytes;
use super::{WasiResult, trap};
use crate::runtime::lane;
use crate::sandbox::state::Capabilities;
use wasmtime_wasi::p1::types::{CiovecArray, Errno, Fd, Fdflags, IovecArray, Whence};
use wasmtime_wasi::p2::bindings::filesystem::types::HostDescriptor;
use wiggle::{GuestMemory, GuestPtr};

/// POSIX systems have the same limit.
const MAX_BUFFERS: u32 = 1024;
/// The host holds about this much of a write at a time.
const CHUNK: u32 = 256 * 1024;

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

fn total(buffers: &[Buffer]) -> u32 {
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
        let length = buffer.len().min(CHUNK - chunk.len() as u32);
        chunk.extend_from_slice(&memory.as_cow(buffer.as_ptr().as_array(length))?);
        *buffer = buffer.as_ptr().add(length)?.as_array(buffer.len() - length);
    }
    buffers.retain(|buffer| buffer.len() > 0);
    Ok(chunk)
}

impl Capabilities {
    pub(super) async fn read_on(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        mut buffers: Vec<Buffer>,
    ) -> WasiResult<u32> {
        match self.open(fd)? {
            Open::Stdin => {
                let stdin = &mut self.process().stdin;
                let bytes = stdin.split_to(stdin.len().min(total(&buffers) as usize));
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
            Open::Folder(_) => Err(Errno::Isdir.into()),
            Open::Stdout | Open::Stderr => Err(Errno::Badf.into()),
        }
    }

    pub(super) async fn read_at(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        mut buffers: Vec<Buffer>,
        offset: u64,
    ) -> WasiResult<u32> {
        let handle = borrow(&self.open_file(fd)?.handle);
        let (wanted, mut count) = (total(&buffers), 0);
        while count < wanted {
            let (bytes, _) =
                self.read(borrow(&handle), (wanted - count).into(), offset.saturating_add(count.into())).await?;
            if bytes.is_empty() {
                break;
            }
            scatter(memory, &mut buffers, &bytes)?;
            count += bytes.len() as u32;
        }
        Ok(count)
    }

    pub(super) async fn write_on(&mut self, memory: &GuestMemory<'_>, fd: Fd, buffers: Vec<Buffer>) -> WasiResult<u32> {
        let count = total(&buffers);
        let stream = match self.open(fd)? {
            Open::Stdout => &self.wasi().0.stdout,
            Open::Stderr => &self.wasi().0.stderr,
            Open::File(file) => {
                let (handle, position) = (borrow(&file.handle), file.position);
                let (count, position) = if file.flags.contains(Fdflags::APPEND) {
                    (count, self.append(memory, handle, buffers).await?)
                } else {
                    let written = self.write_at(memory, fd, buffers, position).await?;
                    (written, position.saturating_add(written.into()))
                };
                self.open_file(fd)?.position = position;
                return Ok(count);
            }
            Open::Stdin | Open::Folder(_) => return Err(Errno::Badf.into()),
        };
        lane::before_work_on(count as usize).await;
        for buffer in buffers {
            stream.push(&memory.as_cow(buffer)?).map_err(trap)?;
        }
        Ok(count)
    }

    pub(super) async fn write_at(
        &mut self,
        memory: &GuestMemory<'_>,
        fd: Fd,
        mut buffers: Vec<Buffer>,
        offset: u64,
    ) -> WasiResult<u32> {
        let handle = borrow(&self.open_file(fd)?.handle);
        let mut count = 0;
        while !buffers.is_empty() {
            let chunk = gather(memory, &mut buffers)?;
            let length = chunk.len() as u64;
            let written = self.write(borrow(&handle), chunk, offset.saturating_add(count)).await?;
            count += written;
            if written < length {
                break;
            }
        }
        Ok(count.try_into()?)
    }

    /// The system finds the end of the file, so calls that share one do not overwrite each other. Returns its size.
    async fn append(&mut self, memory: &GuestMemory<'_>, handle: Handle, mut buffers: Vec<Buffer>) -> WasiResult<u64> {
        let stream = self.append_via_stream(borrow(&handle))?;
        let mut stream = self.table.delete(stream)?;
        while !buffers.is_empty() {
            stream.blocking_write_and_flush(gather(memory, &mut buffers)?.into()).await?;
        }
        Ok(self.size(&handle)?)
    }

    pub(super) fn seek(&mut self, fd: Fd, offset: i64, whence: Whence) -> WasiResult<u64> {
        let file = self.open_file(fd)?;
        let (handle, position) = (borrow(&file.handle), file.position);
        let start = match whence {
            Whence::Set => 0,
            Whence::Cur => position,
            Whence::End => self.size(&handle)?,
        };
        let position = start.checked_add_signed(offset).ok_or(Errno::Inval)?;
        self.open_file(fd)?.position = position;
        Ok(position)
    }
}
