//! One call: what goes in, what it may spend, and what comes out.

mod fault;
mod input;
mod lacking;
mod memory;
mod policy;
pub mod returned;
mod scope;
mod spending;
mod usage;

pub use fault::{Fault, FaultKind, MAX_STACK_FRAMES};
pub use input::{
    Answers, Input, Launch, Pairs, ServerInput, parse_arguments, refuse_repeated_key, reserve_for_arguments,
};
pub use lacking::Lacking;
pub use memory::{MemoryAccount, Reservation};
pub use policy::{Policy, Totals};
pub use returned::Returned;
pub use scope::CallScope;
pub use usage::{Denial, MAX_DENIALS, MAX_FILES_NAMED, PRINTED_TAIL, Remedy, Usage, UsageLog};
