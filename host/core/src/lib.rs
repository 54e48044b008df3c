//! What both sides of toolcell's trust boundary share. Nothing here depends on Wasmtime.
//!
//! The server reaches a guest through an [`Executor`], and a guest reaches the server through
//! [`services::HostServices`]. The rest is what travels over those two: limits and settings, a call's [`Input`], what it
//! has [`returned`], and its [`Fault`].
//!
//! This crate is a part of `toolcell-server`, and has no stable API of its own.

mod bounded;
mod budget;
mod call;
mod digest;
mod executor;
pub mod failpoint;
pub mod json;
mod limits;
mod listing;
mod parsed_setting;
mod random;
mod rate;
pub mod services;
mod settings;
pub mod system;
pub mod text;
mod threads;
mod weak_map;

pub use bounded::Bounded;
pub use budget::{Budget, Charge, Reclaim};
pub use call::*;
pub use digest::{Digest, Digester};
pub use executor::{CellCall, Executor, GuestError, InstanceId};
pub use limits::*;
pub use listing::*;
pub use parsed_setting::Parsed;
pub use random::random_hex;
pub use rate::RateLimiter;
pub use settings::*;
pub use threads::*;
pub use weak_map::WeakMap;
