//! One call, from the caller's rights to its audit record.
//!
//! A [`Call`] owns all that it needs, so it may come from anywhere. [`Invoker::invoke`] is its whole way: rights, rate,
//! approval, one memory account, a slot and a deadline for each round of input, and then the log, the metrics and the audit trail.

mod admission;
mod approval;
mod arrivals;
mod call;
mod follow_up;
mod invoker;
mod kept;
mod kept_instance;
mod metrics;
mod nested;
mod pending_work;
mod questions;
mod rate;
mod reader;
mod record;
mod result_check;
mod round;
mod server_call;
mod server_instances;
mod summary;
mod trail;

pub(crate) use admission::Busy;
pub(crate) use approval::take_approval;
pub(crate) use arrivals::Arrival;
pub(crate) use call::{
    Approval, Asked, Call, CallError, CallInfo, CallOutcome, Finished, Incident, Parent, Peer, Questions, Unanswered,
    Unapproved,
};
pub(crate) use invoker::Invoker;
pub(crate) use questions::{MAX_ROUND_BYTES, may_ask};
pub(crate) use trail::Trail;

pub use reader::read_returned;
