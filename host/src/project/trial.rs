//! Compiles a component that has just been built into the cache, and starts an SDK's guest once, with no grant.

use crate::terminal::{self, WARN};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use toolcell_core::{ComponentName, Size, text};
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::Reviewer;

/// A mistake in the author's code is an error. Any other failure may only be for want of a variable or a grant.
pub(crate) async fn try_out(component: &[u8], destination: &Path) -> Result<()> {
    let (name, mut inputs) = (ComponentName::of_file(destination), Inputs::default());
    inputs.limits.max_component = Some(Size(component.len()));
    let config = Config::load(inputs)?;
    let progress = terminal::progress(format!("Compiling {name}"), None);
    let reviewer = Reviewer::new(&config.limits)?;
    let mut build =
        reviewer.build_bytes(destination, component, config.settings(&name)).await.context("it cannot be served")?;
    if !build.is_of_sdk() {
        return Ok(());
    }
    let listed = reviewer.list_server(&mut build, &name, config).await;
    drop(progress);
    if let Err(unlisted) = listed {
        terminal::say(text::block(unlisted.printed.trim_end()));
        ensure!(!unlisted.is_mistake, "{}", unlisted.why);
        terminal::say(format_args!("{WARN}warning:{WARN:#} without a variable or a grant, {}", unlisted.why));
    } else {
        build.description.notes.iter().for_each(|note| terminal::say(format_args!("{WARN}warning:{WARN:#} {note}")));
    }
    Ok(())
}
