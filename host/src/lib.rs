//! An MCP server whose tools run as WebAssembly components.
//!
//! This library exists for the binary, the benchmarks and the fuzz targets. It is not an API.
//!
//! Imports point one way, down this list. `scripts/check-imports` holds the code to that.
//!
//! - [`cli`]: arguments, wiring, and what a person reads.
//! - [`project`]: an author's source, from its template to a component.
//! - [`front`]: bytes to messages, who is calling, backpressure.
//! - [`mcp`]: methods, revisions and the forms that input rounds take.
//! - [`invoke`]: one call, from the caller's rights to its audit record.
//! - [`worker`]: a component's cells in a confined process of its own.
//! - [`catalog`]: files to an immutable snapshot of named tools.
//! - [`guest`]: one face over each kind of file, and the schemas of tools.
//! - [`sandbox`]: the engine, the cell, its limits and its capabilities.
//! - [`telemetry`], [`outbound`], [`config`], [`jsonrpc`], [`json`], [`runtime`] and [`text`] are the leaves.

pub mod catalog;
pub mod cli;
pub mod config;
pub mod front;
pub mod guest;
pub mod invoke;
pub mod json;
pub mod jsonrpc;
pub mod mcp;
pub mod outbound;
pub mod project;
pub mod runtime;
pub mod sandbox;
pub mod telemetry;
pub mod text;
pub mod worker;
