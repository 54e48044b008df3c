//! Servers on stdio, as the host sees them: an instance that runs like a process, and its lists.

mod lister;
mod running;

pub(crate) use lister::{ServerLister, read_lists};
pub(crate) use running::{RunningServer, ServerStarter};
