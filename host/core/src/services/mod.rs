//! The way up from a guest to the server, which checks the grants, adds the secrets and keeps the counts.
//!
//! A cell has no files, network or client of its own. Each capability is one type of request, in a module here.

pub mod client;
pub mod files;
pub mod http;
mod requests;
pub mod store;
pub mod tools;

pub use requests::{Answer, HostServices, Request, ServiceRequest};
