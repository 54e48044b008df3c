//! JSON text that is measured before it is parsed, and shared instead of copied.

mod extent;
mod members;
mod nested;
mod parse;
mod shared;
mod strict;
mod strings;
mod surrogates;

pub use extent::{Extent, MAX_DEPTH};
pub use members::{members, repeated_key, string};
pub use nested::AsJson;
pub use parse::{LARGEST_EXACT, parse, reason, vet};
pub use shared::SharedText;
pub use strict::check_strictly;
pub use strings::{ABRIDGED, abridged, escaped_length, plain_length};
pub use surrogates::without_lone_surrogates;
