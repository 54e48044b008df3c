//! The types of `wit/mcp.wit`.

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "server",
        imports: { default: trappable },
        exports: { default: async },
    });
}

pub(super) use generated::Server;
pub use generated::exports::toolcell::mcp::completion::Reference;
pub(in crate::guest) use generated::exports::toolcell::mcp::{completion, prompts, resources, tools};
pub use generated::toolcell::mcp::call::Level;
pub(in crate::guest) use generated::toolcell::mcp::{call, changes, types};
