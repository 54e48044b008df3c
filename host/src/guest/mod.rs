//! One face over each kind of file: toolcell's [`world`], [`plain`] WIT, a WASI [`command`], and an [`http_server`].
//!
//! [`GuestHost`] tells which kind a file is, and [`Program`] hands each call to the module of that kind.

mod about;
pub mod apps;
mod call;
mod code;
pub mod command;
mod context;
mod description;
mod host;
pub mod http_server;
mod instance;
mod kept;
mod level;
mod linking;
mod listing;
mod logging;
mod nested_calls;
mod outcome;
pub mod plain;
mod program;
mod relayed;
pub mod schema;
mod standby;
mod tool;
mod vetting;
mod world;

pub use about::{About, Need, Wanted};
pub use call::{GuestCall, GuestError, Input, Pairs};
pub use code::Code;
pub use context::{Answers, CallContext, MAX_NOTICE};
pub use description::{Description, Kind};
pub use host::GuestHost;
pub use kept::KeptCell;
pub use listing::{Entry, Listing, drop_default_dialect, text_of};
pub use nested_calls::{NestedCalls, serve_tool_request};
pub use outcome::{Block, Complete, Failure, InputRequired, Question, RoundOutcome, strip_protocol_meta};
pub use program::Program;
pub use relayed::RelayedOutcome;
pub use standby::{prepare_next, tear_down_finished};
pub use tool::{Arguments, Tool};
pub use world::{Level, Reference};
