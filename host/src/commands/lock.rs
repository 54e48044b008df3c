//! `toolcell lock`.

use crate::args::Settings;
use crate::error::UsageError;
use crate::sharing::noted_source;
use crate::{pin_changes, server_review, terminal};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;
use toolcell_core::text;
use toolcell_server::config::{Config, Inputs, lock_path};
use toolcell_server::review::{Kind, Lock, Reviewer, scan_existing, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell lock tools --config toolcell.toml           Review, and write toolcell.lock
  toolcell lock tools --config toolcell.toml --check   Fail if anything is not as pinned

While the lock file exists, only what it pins is served. With a folder among the paths, pins of
components that are not found are dropped. With files alone, the other pins stay.")]
pub(crate) struct Args {
    /// .wasm files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Pin without asking
    #[arg(long, short)]
    yes: bool,
    /// Write nothing, and fail if anything would change
    #[arg(long, conflicts_with = "yes")]
    check: bool,
    #[command(flatten)]
    settings: Settings,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let Some(path) = args.settings.file.path().as_deref().map(lock_path) else {
        bail!(UsageError("the lock file lies beside the config, so pass --config FILE; an empty file will do".into()));
    };
    let (old, shown) = (Lock::read(&path)?, shown(&path));
    let config = Config::load(Inputs { limits_only: true, ..args.settings.inputs(&args.paths) })?;
    let new = survey(&args, &config, old.clone().unwrap_or_default()).await?;
    if old.as_ref() == Some(&new) {
        return terminal::print(format_args!("{shown} is up to date."));
    }
    let old = old.unwrap_or_default();
    let names: BTreeSet<_> = old.components.keys().chain(new.components.keys()).collect();
    let pins = names.into_iter().map(|name| (name, old.components.get(name), new.components.get(name)));
    let changes: Vec<_> = pins.filter(|(_, old, new)| old != new).collect();
    for (name, old, new) in &changes {
        terminal::print(pin_changes::describe(name, *old, *new, &config))?;
    }
    ensure!(!args.check, "{shown} is missing or out of date; review the changes with `toolcell lock`");
    ensure!(terminal::confirm(&format!("Write this to {shown}?"), args.yes)?, "nothing was changed");
    // Only what was reviewed is applied, so the pins that another command has written meanwhile stay.
    Lock::edit(&path, |lock| {
        for (name, old, new) in changes {
            let now = lock.components.remove(name);
            // `add` has pinned this very file, with its source and its signer.
            let is_done = now.as_ref().map(|pin| &pin.digest) == new.map(|pin| &pin.digest) && now.as_ref() != old;
            ensure!(
                is_done || now.as_ref() == old,
                "nothing was changed, as another command has just changed the pin of `{name}`; try again"
            );
            lock.components.extend(if is_done { now } else { new.cloned() }.map(|pin| (name.clone(), pin)));
        }
        Ok(())
    })?;
    terminal::print(format_args!("{shown} pins {}.", text::counted(new.components.len(), "component")))
}

/// The lock as the files are now.
async fn survey(args: &Args, config: &Config, mut lock: Lock) -> Result<Lock> {
    let (found, builder) = (scan_existing(&args.paths)?, Reviewer::new(&config.limits)?);
    if let Some(problem) = found.problems().next() {
        bail!(problem);
    }
    if args.paths.iter().any(|path| path.is_dir()) {
        lock.components.retain(|pinned, _| found.files.keys().any(|name| name.as_str() == pinned));
    }
    for (name, file) in &found.files {
        let progress = terminal::progress(format!("Compiling {}", shown(file)), None);
        let build = builder.build(file, config.settings(name)).await;
        drop(progress);
        let mut build = build.with_context(|| format!("nothing was changed, as {} cannot be pinned", shown(file)))?;
        let same = lock.components.remove(name.as_str()).filter(|pin| pin.digest == build.digest);
        let mut is_listed = build.description.kind != Kind::Server;
        let is_signed_as_required = config.signatures.accepts(name, same.as_ref().and_then(|pin| pin.signer.as_ref()));
        // A check runs where the server's keys may not be, and must ask nothing.
        if !is_listed && !args.check && is_signed_as_required {
            ensure!(same.is_some() || server_review::may_run(name, config, args.yes)?, "nothing was changed");
            let listed = server_review::list(&builder, &mut build, name, args.settings.inputs(&args.paths)).await?;
            is_listed = listed.inspect_err(|why| tracing::warn!("no new tool of `{name}` is pinned: {why}")).is_ok();
        }
        let pin = match same {
            Some(pin) if !is_listed => pin,
            // A command's listing is toolcell's own text, which may have changed since the file was reviewed.
            Some(pin) if args.check && build.description.kind == Kind::Command => pin,
            Some(pin) => build.pin(pin.source, pin.signer),
            None => build.pin(noted_source(name, &build.digest), None),
        };
        if !is_signed_as_required {
            let why = format!("[signatures] requires a signer for `{name}`; install it with `toolcell add`");
            ensure!(!args.check, why);
            tracing::warn!("{why}");
        }
        lock.components.insert(name.to_string(), pin);
    }
    Ok(lock)
}
