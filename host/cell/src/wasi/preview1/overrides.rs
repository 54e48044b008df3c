//! Replaces a generated function by one of another signature.

use super::WasiResult;
use crate::sandbox::CellState;
use toolcell_core::lane;
use wasmtime::error::Context;
use wasmtime::{Caller, Extern};
use wasmtime_wasi::p1::wasi_snapshot_preview1::WasiSnapshotPreview1;
use wiggle::{GuestMemory, GuestPtr};

/// Each name is that of an async function, which takes the host and the guest's memory before the arguments.
macro_rules! replace {
    ($linker:ident, $module:expr, $($name:ident($($argument:ident),*);)*) => {$(
        $linker.func_wrap_async($module, stringify!($name), |mut caller, ($($argument,)*)| {
            Box::new(async move {
                let (mut memory, host) = crate::wasi::preview1::overrides::memory_and_host(&mut caller)?;
                let errno = $name(host, &mut memory, $($argument),*).await.err().map(|error| error.downcast());
                Ok(errno.transpose()?.map_or(0, |errno| errno as i32))
            })
        })?;
    )*};
}

pub(super) use replace;

pub(super) fn memory_and_host<'a>(
    caller: &'a mut Caller<'_, CellState>,
) -> wasmtime::Result<(GuestMemory<'a>, &'a mut CellState)> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory).context("it exports no `memory`")?;
    let (bytes, state) = memory.data_and_store_mut(caller);
    Ok((GuestMemory::Unshared(bytes), state))
}

/// The generated function cannot yield, and Go asks for any number of bytes at once.
pub(super) async fn random_get(
    host: &mut CellState,
    memory: &mut GuestMemory<'_>,
    buffer: u32,
    length: u32,
) -> WasiResult {
    const CHUNK: u32 = 256 * 1024;
    for done in (0..length).step_by(CHUNK as usize) {
        lane::before_work_on(done as usize).await;
        host.random_get(memory, GuestPtr::new(buffer).add(done)?, CHUNK.min(length - done))?;
    }
    Ok(())
}
