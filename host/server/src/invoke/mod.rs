//! One call, from the caller's rights to its audit record.
//!
//! A [`Call`] owns all that it needs, so it may come from anywhere. [`Invoker::invoke`] is its whole way: rights, rate,
//! one memory account, a slot and a deadline for each round of input, and then the log, the metrics and the audit trail.

mod admission;
mod arrivals;
mod audit;
mod call;
mod invoker;
mod kept;
mod kept_instance;
mod metrics;
mod nested;
mod questions;
mod rate;
mod reader;
mod record;
mod result_check;
mod round;
mod summary;

pub use admission::Busy;
pub use arrivals::Arrival;
pub use audit::AuditLog;
pub use call::{
    Asked, Call, CallError, CallInfo, CallOutcome, Finished, Incident, Parent, Peer, Questions, Unanswered,
};
pub use invoker::Invoker;
pub use questions::{MAX_ROUND_BYTES, may_ask};

pub use reader::read_returned;
