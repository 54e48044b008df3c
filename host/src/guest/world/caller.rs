//! `toolcell:mcp/caller` and `toolcell:mcp/instance`.

use super::imports::McpImports;
use crate::sandbox::State;
use wasmtime::component::Linker;

pub(in crate::guest) fn link(linker: &mut Linker<State<McpImports>>) -> wasmtime::Result<()> {
    linker
        .instance("toolcell:mcp/instance@1.1.0")?
        .func_wrap("is-new", |store, ()| Ok((!store.data().imports.is_resumed,)))?;
    let mut interface = linker.instance("toolcell:mcp/caller@1.1.0")?;
    interface.func_wrap("name", |mut store, ()| Ok((store.data_mut().scope().caller.as_deref().map(String::from),)))?;
    interface.func_wrap("time-left", |mut store, ()| Ok((store.data_mut().scope().time_left().as_secs_f64(),)))
}
