//! Extism plug-ins with one of hyper-mcp's two interfaces. Such a plug-in is a core module with a function for each of
//! MCP's requests.
//!
//! [`dialect`] says which function that is, and [`plugin`] calls it. The other modules are what the plug-in imports.

pub(crate) mod dialect;
mod environment;
mod host_functions;
mod http;
mod plugin;
mod variables;

use crate::sandbox::CellState;
pub(crate) use plugin::Plugin;
use wasmtime::{Linker, Module};

const ENVIRONMENT: &str = "extism:host/env";

pub(in crate::kinds) fn is_plugin(module: &Module) -> bool {
    module.imports().any(|import| import.module() == ENVIRONMENT)
}

pub(in crate::kinds) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    environment::link(linker, ENVIRONMENT)?;
    http::link(linker, ENVIRONMENT)?;
    variables::link(linker, ENVIRONMENT)?;
    host_functions::link(linker)
}
