//! MCP on both fronts.

mod approvals;
mod balancer;
mod claims;
mod clients;
pub(crate) mod http;
mod messages;
mod properties;
mod replicas;
mod stdio;
mod tasks;
