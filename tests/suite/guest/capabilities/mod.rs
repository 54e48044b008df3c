//! What a grant lets a guest reach.

mod files;
mod kept;
mod keyvalue;
mod nested;
mod network;
pub(crate) mod outbound;
pub(crate) mod questions;
