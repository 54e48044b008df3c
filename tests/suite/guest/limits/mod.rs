//! Guests that fail, and guests that want too much.

mod faults;
pub(crate) mod hostile;
mod schemas;
mod sizes;
