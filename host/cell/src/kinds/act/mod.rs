//! Components that export ACT's `act:tools/tool-provider`. Such a guest lists its own tools, and speaks CBOR.

pub mod cbor;
mod guest;
mod result;
mod types;

pub(crate) use guest::Guest;
