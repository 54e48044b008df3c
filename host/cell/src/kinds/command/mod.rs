//! A WASI command as a tool: a component that exports `wasi:cli/run`, or a core module with `_start`.
//!
//! A call's arguments become an [`invocation`], by way of [`generic`] or [`typed`]. [`result`] tells how it went.

mod generic;
mod invocation;
mod media;
mod result;
mod run;
mod scratch;
mod scratch_path;
mod typed;

pub use generic::GENERIC_TOOL;
pub(super) use generic::describe;
pub(crate) use run::Guest;

use toolcell_core::{CommandSettings, Entry, text_of};

/// The tools that the operator's settings make of a command.
///
/// They are the host's own text, so they follow the host's version and not a lock file. `description` is the operator's,
/// and `about_folders` has sentences to follow it.
pub fn tools(settings: &CommandSettings, description: Option<&str>, about_folders: &str) -> Vec<Entry> {
    if !settings.tools.is_empty() {
        return settings.tools.iter().map(|(name, command)| typed::entry(name, command, description)).collect();
    }
    let mut tools = generic::describe().tools;
    for tool in &mut tools {
        let description = format!("{}{about_folders}", description.unwrap_or(text_of(tool, "description")));
        tool.insert("description".into(), description.into());
    }
    tools
}
