//! Guests that export the interfaces of `toolcell:mcp`, the contract in `wit/`.

mod bindings;
mod convert;
mod exports;
mod imports;
mod listing;

pub(crate) use exports::Guest;
pub(super) use imports::link;
pub(super) use listing::describe;
