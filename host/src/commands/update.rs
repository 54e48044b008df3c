//! `toolcell update`.

use crate::args::{Settings, ToolsFolder};
use crate::error::UsageError;
use crate::sharing::{Candidate, Source};
use crate::{pin_changes, server_review, terminal};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use toolcell_core::{ComponentName, Digest, text};
use toolcell_server::config::{Config, Inputs, lock_path};
use toolcell_server::review::scan;
use toolcell_server::review::{Kind, Lock, Pin, Reviewer, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell update --config toolcell.toml
  toolcell update weather --config toolcell.toml --yes

A tag such as 1.2.0 moves to the newest compatible version. Any other tag, a URL, a path and a
package without a whole version are fetched again. The grants stay as they are.")]
pub(crate) struct Args {
    /// The components to update (default: all that `add` has pinned)
    names: Vec<String>,
    /// Update without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    folder: ToolsFolder,
    #[command(flatten)]
    settings: Settings,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let Some(config_file) = args.settings.file.path() else {
        bail!(UsageError("the sources are in the lock file beside the config, so pass --config FILE".into()));
    };
    let mut config = Config::load(Inputs { limits_only: true, ..args.settings.inputs(&[]) })?;
    config.outbound = Config::read_outbound(Some(&config_file))?;
    let lock_file = lock_path(&config_file);
    let lock = Lock::read(&lock_file)?;
    let mut pins =
        lock.with_context(|| format!("there is no {}; `toolcell lock` starts it", shown(&lock_file)))?.components;
    pins.retain(|_, pin| pin.source.is_some());
    let names: Vec<_> = args.names.iter().map(|name| ComponentName::from_key(name).to_string()).collect();
    if let Some(name) = names.iter().find(|name| !pins.contains_key(*name)) {
        bail!("{} has no source for `{name}`; `toolcell add` records one", shown(&lock_file));
    }
    if pins.is_empty() {
        return terminal::print(format_args!("{} has no sources; `toolcell add` records them.", shown(&lock_file)));
    }
    let mut failures = 0;
    for (name, pin) in pins.iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        let name = ComponentName::from_key(name);
        if let Err(error) = update(&name, pin, &lock_file, &config, &args).await {
            tracing::error!("`{name}` stays as it is: {}", text::line(&format!("{error:#}"), 4000));
            failures += 1;
        }
    }
    ensure!(failures == 0, "{} could not be updated", text::counted(failures, "component"));
    Ok(())
}

async fn update(name: &ComponentName, old: &Pin, lock_file: &Path, config: &Config, args: &Args) -> Result<()> {
    let folder = &args.folder.path(&args.settings.file, name);
    let mut source = Source::parse(old.source.as_deref().unwrap_or_default())?;
    // The file that is served may be in a folder that this command does not know, and a new pin would shut it out.
    let may_move_pin = args.folder.is_given() || scan(std::slice::from_ref(folder))?.files.contains_key(name);
    if may_move_pin {
        source = source.newest(config).await?;
    }
    let question = format!("Update `{name}` from {}?", text::line(&source.to_string(), 1000));
    let candidate = Candidate::fetch(name.clone(), source, None, config).await?;
    ensure!(
        may_move_pin || candidate.digest == old.digest,
        "it is not in {}, and its source has another file than the pinned one; name its folder with --dir",
        shown(folder)
    );
    let destination = candidate.destination(folder, true)?;
    let installed = std::fs::File::open(&destination).and_then(Digest::read).ok();
    let is_as_pinned = candidate.digest == old.digest && config.signatures.accepts(name, old.signer.as_ref());
    if is_as_pinned && installed.as_ref() == Some(&old.digest) {
        return terminal::print(format_args!("`{name}` is up to date."));
    }
    let reviewer = Reviewer::new(&config.limits)?;
    let mut build = candidate.compile(&reviewer, &destination, config).await?;
    if let Some((before, now)) = old.package.as_ref().zip(build.package.as_ref()) {
        let is_same_version = (&before.name, &before.version) == (&now.name, &now.version);
        ensure!(
            !is_same_version || before.integrity == now.integrity,
            "the registry has other content for the version that is pinned; if you trust that, use `toolcell add --force`"
        );
    }
    if build.description.kind == Kind::Server {
        if candidate.digest != old.digest && !server_review::may_run(name, config, args.yes)? {
            return Ok(());
        }
        let inputs = args.settings.inputs(std::slice::from_ref(folder));
        if let Err(why) = server_review::list(&reviewer, &mut build, name, inputs).await? {
            ensure!(old.listing == Default::default(), "its new version does not list its tools: {why}");
        }
    }
    let new = candidate.pin(&build);
    terminal::print(pin_changes::describe(name.as_str(), Some(old), Some(&new), config))?;
    if terminal::confirm(&question, args.yes)? {
        candidate.install(folder, true, Some((lock_file, new)))?;
    }
    Ok(())
}
