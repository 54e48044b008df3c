//! Streamable HTTP, on axum.
//!
//! [`listener`] accepts and [`connection`] bounds each connection. [`routes`] is the map of paths, and [`endpoint`]
//! serves `/mcp`. Whatever is refused before it reaches the protocol is a [`rejection`].

mod activity;
mod auth;
mod connection;
mod endpoint;
mod events;
mod extract;
mod listener;
mod media;
mod origins;
mod pending;
mod rejection;
mod routes;
mod sessions;
mod state;
mod tenancy;
mod upload;

pub(crate) use listener::serve;
pub(crate) use routes::mounted_endpoint;
