//! What the server does for a guest: files, HTTP and the key-value store. Each module checks its own grant.
//!
//! A guest gets here in the same way whether its cell is in this process or in a worker, and is never trusted.

mod files;
mod grantee;
mod http;
mod round;
mod shared;
mod store;

pub use files::is_guarded_path;
pub(crate) use files::{
    FileSetup, FileTurns, Home, InstanceFiles, ScratchFolder, about_folders, sweep_scratch_folders,
};
pub(crate) use grantee::Grantee;
pub(crate) use round::{ClientLink, NestedCalls, RoundServices};
pub(crate) use shared::SharedServices;
pub(crate) use store::{Ledger, StoreDown};
