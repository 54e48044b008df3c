//! The limits of a call and of the host, and the units that they are written in.

mod isolation;
mod machine;
mod table;
mod units;

pub use isolation::Isolation;
pub use table::{LimitKey, LimitSettings, Limits};
pub use units::{Count, Rate, Size, Time};
