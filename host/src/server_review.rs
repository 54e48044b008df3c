//! Gets the lists of a server on stdio, for a person to review. Only a run with its grants can tell them.

use crate::terminal;
use anyhow::Result;
use toolcell_core::{ComponentName, text};
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::{Build, Reviewer};

/// Asks whether a file that has not been agreed to yet may run with what the config grants its name.
pub(crate) fn may_run(name: &ComponentName, config: &Config, yes: bool) -> Result<bool> {
    let grants = text::line(&config.settings(name).grants().join(", "), 4000);
    let question = format!("To list its tools, run the new `{name}` with what the config grants it: {grants}?");
    Ok(grants.is_empty() || terminal::confirm(&question, yes)?)
}

/// Puts the lists into `build`. The inner error says why the server has given none.
pub(crate) async fn list(
    reviewer: &Reviewer,
    build: &mut Build,
    name: &ComponentName,
    inputs: Inputs,
) -> Result<Result<(), String>> {
    let mut config = Config::load(inputs.clone())?;
    // Most tools of the SDKs list without their keys, which may not be where they are reviewed.
    if build.is_of_sdk() && config.settings(name).set_aside.is_some() {
        config = Config::load(Inputs { limits_only: true, ..inputs })?;
    }
    let _progress = terminal::progress(format!("Asking {name} for its tools"), None);
    Ok(reviewer.list_server(build, name, config).await.map_err(|unlisted| text::line(&unlisted.why, 4000)))
}
