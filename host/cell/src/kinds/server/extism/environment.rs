//! Extism's own imports for its memory, the config and the log.

use crate::sandbox::{CellState, ExtismMemory, ExtismState};
use crate::wasi::log;
use toolcell_core::services::client::Level;
use wasmtime::Linker;

pub(super) type Caller<'a> = wasmtime::Caller<'a, CellState>;

/// Ends a call with an error that the plug-in cannot catch, and that is no fault of its own. Extism does the same.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct HostFailure(pub(super) String);

impl CellState {
    pub(super) fn extism(&mut self) -> &mut ExtismState {
        self.extism.get_or_insert_default()
    }

    pub(super) fn extism_memory(&mut self) -> &mut ExtismMemory {
        if self.extism().memory.is_none() {
            self.extism().memory = Some(ExtismMemory::new(self.scope().clone()));
        }
        self.extism().memory.as_mut().expect("it has just been made")
    }
}

fn bytes_at<const N: usize>(bytes: &[u8], offset: u64) -> [u8; N] {
    let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
    rest.and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

fn load<const N: usize>(memory: &ExtismMemory, address: u64) -> [u8; N] {
    bytes_at(memory.read(address..address.saturating_add(N as u64)).unwrap_or_default(), 0)
}

pub(super) fn link(linker: &mut Linker<CellState>, module: &str) -> wasmtime::Result<()> {
    macro_rules! on_memory {
        ($memory:ident, $($name:ident($($argument:ident: $ty:ty),*) $body:expr;)*) => {$(
            linker.func_wrap(module, stringify!($name), |mut caller: Caller, $($argument: $ty),*| {
                let $memory = caller.data_mut().extism_memory();
                wasmtime::error::Ok($body)
            })?;
        )*};
    }
    on_memory! { memory,
        alloc(length: u64) memory.allocate(length)?;
        free(block: u64) memory.free(block);
        length(block: u64) memory.block(block).len() as u64;
        length_unsafe(block: u64) memory.block(block).len() as u64;
        load_u8(address: u64) u32::from(u8::from_le_bytes(load(memory, address)));
        load_u64(address: u64) u64::from_le_bytes(load(memory, address));
        store_u8(address: u64, byte: u32) memory.write(address, &[byte as u8]);
        store_u64(address: u64, word: u64) memory.write(address, &word.to_le_bytes());
        input_offset() memory.input;
        input_length() memory.block(memory.input).len() as u64;
        input_load_u8(offset: u64) u32::from(u8::from_le_bytes(bytes_at(memory.block(memory.input), offset)));
        input_load_u64(offset: u64) u64::from_le_bytes(bytes_at(memory.block(memory.input), offset));
        output_set(address: u64, length: u64) memory.output = address..address.saturating_add(length);
        error_set(block: u64) memory.error = block;
    }
    // Plug-ins look for many settings that are optional, so one that is missing is no denial.
    linker.func_wrap(module, "config_get", |mut caller: Caller, key: u64| {
        let (key, scope) = (caller.data_mut().extism_memory().take(key)?, caller.data_mut().scope().clone());
        let value = str::from_utf8(&key).ok().and_then(|key| scope.policy.settings.env.get(key));
        wasmtime::error::Ok(caller.data_mut().extism_memory().store(value.map_or("", |it| it.expose()).as_bytes())?)
    })?;
    let levels = [
        ("trace", Level::Debug),
        ("debug", Level::Debug),
        ("info", Level::Info),
        ("warn", Level::Warning),
        ("error", Level::Error),
    ];
    for (name, level) in levels {
        linker.func_wrap(module, &format!("log_{name}"), move |mut caller: Caller, message: u64| {
            let message = caller.data_mut().extism_memory().take(message)?;
            wasmtime::error::Ok(log(caller.data_mut(), name, level, String::from_utf8_lossy(&message).into_owned())?)
        })?;
    }
    // This is the number of `debug`. The client chooses what it gets of that.
    linker.func_wrap(module, "get_log_level", || 1)?;
    Ok(())
}
