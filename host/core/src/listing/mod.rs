//! What a component offers: the entries of MCP's lists, and what it says of itself.

mod about;
mod entries;
pub mod keywords;
mod mirrored;
mod offered;

pub use about::{About, Need, Wanted};
pub use entries::{Entry, Listing, drop_default_dialect, object, strip_protocol_meta, text_of};
pub use mirrored::{MirroredArgument, check_header_annotations, mirrored_arguments};
pub use offered::{List, Offer, Offered};
