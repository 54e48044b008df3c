//! `wasi_unstable`, the version before preview 1. Four of its functions differ, in the layout of their data.

use super::WasiResult;
use super::overrides::replace;
use super::strings::write_bytes;
use crate::sandbox::CellState;
use wasmtime::Linker;
use wasmtime_wasi::p1::types::{Errno, Eventtype, Filestat, Lookupflags, Subscription, SubscriptionU, Whence};
use wasmtime_wasi::p1::wasi_snapshot_preview1::WasiSnapshotPreview1;
use wiggle::{GuestMemory, GuestPtr};

const MODULE: &str = "wasi_unstable";
const SUBSCRIPTION_SIZE: u32 = 56;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    linker.alias_module("wasi_snapshot_preview1", MODULE)?;
    replace! {
        linker, MODULE,
        fd_seek(fd, offset, whence, result);
        fd_filestat_get(fd, result);
        path_filestat_get(fd, flags, path, length, result);
        poll_oneoff(subscriptions, events, count, result);
    }
    Ok(())
}

async fn fd_seek(
    host: &mut CellState,
    memory: &mut GuestMemory<'_>,
    fd: u32,
    offset: i64,
    whence: u32,
    result: u32,
) -> WasiResult {
    let whence = *[Whence::Cur, Whence::End, Whence::Set].get(whence as usize).ok_or(Errno::Inval)?;
    let position = host.seek(fd.into(), offset, whence).await?;
    Ok(memory.write(GuestPtr::new(result), position)?)
}

async fn fd_filestat_get(host: &mut CellState, memory: &mut GuestMemory<'_>, fd: u32, result: u32) -> WasiResult {
    let stat = host.fd_filestat_get(memory, fd.into()).await?;
    write_filestat(memory, result, stat)
}

async fn path_filestat_get(
    host: &mut CellState,
    memory: &mut GuestMemory<'_>,
    fd: u32,
    flags: u32,
    path: u32,
    length: u32,
    result: u32,
) -> WasiResult {
    let flags = Lookupflags::from_bits(flags).ok_or(Errno::Inval)?;
    let stat = host.path_filestat_get(memory, fd.into(), flags, GuestPtr::new((path, length))).await?;
    write_filestat(memory, result, stat)
}

/// The count of links has 32 bits, and shares a word with the type.
fn write_filestat(memory: &mut GuestMemory, at: u32, stat: Filestat) -> WasiResult {
    let type_and_links = stat.filetype as u64 | stat.nlink.min(u32::MAX.into()) << 32;
    let words = [stat.dev, stat.ino, type_and_links, stat.size, stat.atim, stat.mtim, stat.ctim];
    write_bytes(memory, GuestPtr::new(at), words.map(u64::to_le_bytes).as_flattened()).map(drop)
}

async fn poll_oneoff(
    host: &mut CellState,
    memory: &mut GuestMemory<'_>,
    subscriptions: u32,
    events: u32,
    count: u32,
    result: u32,
) -> WasiResult {
    let read = |memory: &GuestMemory, index: u32| {
        let start = GuestPtr::<u8>::new(subscriptions).add(index.saturating_mul(SUBSCRIPTION_SIZE))?;
        let u = match memory.read(start.add(8)?.cast())? {
            // A clock has an identifier of eight bytes before the members that preview 1 kept.
            Eventtype::Clock => SubscriptionU::Clock(memory.read(start.add(24)?.cast())?),
            Eventtype::FdRead => SubscriptionU::FdRead(memory.read(start.add(16)?.cast())?),
            Eventtype::FdWrite => SubscriptionU::FdWrite(memory.read(start.add(16)?.cast())?),
        };
        Ok(Subscription { userdata: memory.read(start.cast())?, u })
    };
    let due = host.poll(memory, count, read, GuestPtr::new(events)).await?;
    Ok(memory.write(GuestPtr::new(result), due)?)
}
