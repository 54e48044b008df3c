//! Components that know nothing of toolcell: each exported function is a tool.
//!
//! One [`Type`] drives the schema, the decoder and the encoder, so they cannot drift apart.

mod call;
mod decode;
mod docs;
mod encode;
mod exports;
mod schema;
mod streams;
mod typed;
mod types;

pub(crate) use call::Guest;
pub use encode::Json;
pub(super) use exports::describe;
pub use types::{Argument, Function, Integer, Type};
