//! What a grant lets a guest reach.

mod files;
mod hidden;
mod kept;
mod keyvalue;
mod nested;
mod network;
pub(crate) mod outbound;
mod paths;
pub(crate) mod questions;
