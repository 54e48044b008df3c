//! The WASI interfaces that a guest imports. Each is linked for every guest, and one that is not granted fails when it
//! is used.

mod file_conversions;
mod filesystem;
mod http;
mod keyvalue;
mod logging;
mod name_lookup;
mod posix;
mod preview1;
mod preview3;
mod sockets;
mod variables;

use crate::sandbox::{CellState, EngineKind, Sandbox};
pub(crate) use logging::log;
use wasmtime::Engine;
use wasmtime::component::Linker;

pub(crate) fn component_linker(sandbox: &Sandbox) -> wasmtime::Result<Linker<CellState>> {
    let mut linker = Linker::new(&sandbox.engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    variables::link(&mut linker)?;
    keyvalue::link(&mut linker)?;
    logging::link(&mut linker)?;
    posix::link(&mut linker)?;
    linker.allow_shadowing(true);
    filesystem::link(&mut linker)?;
    http::link(&mut linker)?;
    name_lookup::link(&mut linker)?;
    sockets::link(&mut linker)?;
    linker.allow_shadowing(false);
    if sandbox.engine_kind == EngineKind::Async {
        preview3::link(&mut linker)?;
    }
    Ok(linker)
}

pub(crate) fn module_linker(engine: &Engine) -> wasmtime::Result<wasmtime::Linker<CellState>> {
    let mut linker = wasmtime::Linker::new(engine);
    preview1::link(&mut linker)?;
    Ok(linker)
}
