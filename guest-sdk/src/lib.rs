//! Write [MCP](https://modelcontextprotocol.io) tools as ordinary Rust functions, and build them
//! into a component for toolcell with `cargo build --target wasm32-wasip2`.
//!
//! ```
//! use toolcell_sdk::{export, tool};
//!
//! /// Greets someone.
//! #[tool]
//! fn greet(name: &str) -> String {
//!     format!("Hello, {name}!")
//! }
//!
//! export!(greet);
//! # fn main() { assert_eq!(greet("Ada"), "Hello, Ada!"); }
//! ```
//!
//! The functions stay callable as they are written, so `cargo test` runs them natively.
//! [`testing`] stands in for the host there.

#![warn(missing_docs)]

mod arguments;
pub mod ask;
mod bindings;
pub mod call;
pub mod calls;
pub mod changes;
mod completion;
mod content;
mod error;
pub mod http;
mod item;
pub mod kv;
mod long_text;
mod need;
mod prompt;
mod resource;
mod schema;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod tool;

// Each import of the host has a native twin with the same signature.
#[cfg(target_arch = "wasm32")]
mod host;
#[cfg(not(target_arch = "wasm32"))]
use testing::host;

pub use completion::Completing;
pub use content::Content;
pub use error::{Error, Result};
pub use need::Need;
pub use prompt::Message;
pub use resource::Contents;
pub use tool::ToolResult;
pub use toolcell_sdk_macros::{data, export, prompt, resource, tool};
pub use {schemars, serde, serde_json};

/// What the macros expand to. Not an API.
#[doc(hidden)]
pub mod __private {
    pub use crate::arguments::{Argument, parse_arguments};
    pub use crate::bindings::mcp as bindings;
    pub use crate::item::*;
    pub use crate::prompt::IntoMessages;
    pub use crate::resource::IntoContents;
    pub use crate::schema::input_schema;
    pub use crate::tool::{Infallible, Record, Records, Returns, Structures, Yields};
}
