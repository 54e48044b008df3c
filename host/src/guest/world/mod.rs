//! Guests that export the interfaces of `toolcell:mcp`.

pub(super) mod bindings;
pub(super) mod caller;
pub(super) mod calls;
mod exports;
mod imports;
mod listing;
mod reader;
mod size;

pub use bindings::{Level, Reference};
pub(super) use exports::Guest;
pub(super) use imports::{McpImports, link};
pub(super) use listing::describe;
pub(super) use reader::{MAX_QUESTIONS, MAX_SUGGESTIONS, Reader};
