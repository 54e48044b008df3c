//! WASI 0.3. Only the async engine links it, so no other guest can reach any of this.
//!
//! Wasmtime's own code serves what stays inside the cell. Files, HTTP and names go to the server as those of 0.2 do.

mod filesystem;
mod network;
mod output;

use crate::sandbox::CellState;
use wasmtime::component::Linker;
use wasmtime_wasi::p3;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    p3::cli::add_to_linker(linker)?;
    p3::clocks::add_to_linker(linker)?;
    p3::random::add_to_linker(linker)?;
    p3::sockets::add_to_linker(linker)?;
    wasmtime_wasi_http::p3::add_to_linker(linker)?;
    filesystem::link(linker)?;
    linker.allow_shadowing(true);
    network::link(linker)?;
    output::link(linker)?;
    linker.allow_shadowing(false);
    Ok(())
}
