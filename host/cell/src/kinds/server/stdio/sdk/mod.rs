//! The dialect of the Python and TypeScript SDKs. docs/architecture.md describes it.
//!
//! It has no handshake. [`messages`] writes the requests and reads the results, [`host_requests`] gives the guest what
//! a guest of the contract would import, and [`turn`] lets instances take turns at their files.

mod host_requests;
mod messages;
mod turn;

pub(super) use host_requests::{HostRequest, serve};
pub(super) use messages::{DESCRIBE, offered, request, returned};
pub(super) use turn::FileTurn;
