//! WASI commands that speak MCP on their standard streams.
//!
//! An instance is like a process. One long entry into the cell is its [`life`], which pays for its memory and has its
//! files and connections. Each [`call`] is an entry of its own, which only writes a line and waits for another. They
//! meet in the [`connection`], and the guest runs only while a call waits there.
//!
//! A tool that is written with the Python or TypeScript SDK is such a server too, with a dialect of its own: [`sdk`].

mod asked;
mod call;
mod connection;
mod incoming;
mod life;
mod questions;
mod sdk;

pub(crate) use call::call;
pub(crate) use connection::Connection;
pub(crate) use life::live;
pub(in crate::kinds) use life::speaks_mcp;
