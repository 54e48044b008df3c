//! What a guest can do. `tests/run` runs all that lives under here a second time, in `shared` mode.

pub(crate) mod capabilities;
pub(crate) mod kinds;
pub(crate) mod limits;
mod sdks;
mod servers;
pub(crate) mod serving;
