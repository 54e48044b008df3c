//! A WASI command as a tool: a component that exports `wasi:cli/run`, or a core module with `_start`.
//!
//! A call's arguments become an [`invocation`], by way of [`generic`] or [`typed`]. [`result`] tells how it went.

mod generic;
mod invocation;
mod media;
mod result;
mod run;
mod typed;

pub(super) use generic::describe;
pub use generic::is_earlier_listing;
pub use run::Guest;

use super::{Entry, text_of};
use crate::config::Settings;

/// The tools that the operator's settings make of a command. `listed` is its generic tool, which a lock file may pin.
pub fn tools(mut listed: Vec<Entry>, settings: &Settings) -> Vec<Entry> {
    if !settings.command.tools.is_empty() {
        return settings.command.tools.iter().map(|(name, command)| typed::entry(name, command, settings)).collect();
    }
    for tool in &mut listed {
        let about = settings.description.as_deref().unwrap_or(text_of(tool, "description"));
        let description = format!("{about}{}", generic::about_folders(settings));
        tool.insert("description".into(), description.into());
    }
    listed
}
