//! The bindings for `wit/`.

#![allow(missing_docs, unreachable_pub, unsafe_code, reason = "generated code")]

pub mod mcp {
    wit_bindgen::generate!({
        path: "wit",
        world: "full-server",
        pub_export_macro: true,
        export_macro_name: "export_server",
        additional_derives: [PartialEq],
    });
}

#[cfg(target_arch = "wasm32")]
pub(crate) mod keyvalue {
    wit_bindgen::generate!({ path: "wit", world: "wasi:keyvalue/imports@0.2.0-draft", generate_all });
}

pub(crate) use mcp::exports::toolcell::mcp::{about, completion, prompts, resource_lists, resources, tools};
pub(crate) use mcp::toolcell::mcp::types;
