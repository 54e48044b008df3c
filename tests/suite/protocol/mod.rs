//! MCP on both fronts.

mod balancer;
mod claims;
mod clients;
pub(crate) mod http;
mod messages;
mod properties;
mod replicas;
mod stdio;
