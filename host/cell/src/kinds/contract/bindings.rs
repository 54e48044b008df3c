//! The types of `wit/mcp.wit`.

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "server",
        imports: {
            "toolcell:mcp/call.can-ask": async | trappable,
            "toolcell:mcp/call.meta": async | trappable,
            default: trappable,
        },
        exports: { default: async },
    });
}

pub(super) use generated::Server;
pub(super) use generated::exports::toolcell::mcp::{completion, prompts, resources, tools};
pub(super) use generated::toolcell::mcp::{call, changes, types};
