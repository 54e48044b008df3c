//! Where a component's cells run. This is the one place at which a call's way depends on `isolation`.

mod lease;
mod worker;

pub(crate) use lease::Executors;
pub use worker::read_last_frame;
pub(crate) use worker::{Eviction, Unavailable};
