//! From the bytes of a `.wasm` file to native code.

mod code;
mod diagnose;
mod validation;

pub use code::Code;
pub(crate) use diagnose::NeedsAsyncEngine;
