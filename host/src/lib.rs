//! An MCP server whose tools run as WebAssembly components.
//!
//! This library exists for the binary, the benchmarks and the fuzz targets. It is not an API.
//!
//! Imports point one way, down this list:
//!
//! - [`cli`]: arguments, wiring, and what a person reads.
//! - [`front`]: bytes to messages, who is calling, backpressure.
//! - [`mcp`]: methods and revisions, cancellation, input rounds.
//! - [`catalog`]: files to an immutable snapshot of named tools.
//! - [`guest`]: one face over the three kinds of component.
//! - [`sandbox`]: the engine, the cell, its limits and its capabilities.
//! - The rest are leaves.

pub mod catalog;
pub mod cli;
pub mod front;
pub mod guest;
pub mod mcp;
pub mod sandbox;

#[cfg(target_os = "linux")]
pub mod allocator;
pub mod budget;
pub mod caller;
pub mod config;
pub mod digest;
mod download;
mod failpoint;
pub mod json;
pub mod jsonrpc;
pub mod lane;
pub mod supervisor;
pub mod text;
