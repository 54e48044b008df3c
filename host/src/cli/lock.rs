//! `toolcell lock`.

use super::args::Settings;
use super::terminal::{self, BAD, BOLD, GOOD};
use super::{Usage, host, show};
use crate::catalog::lock::{Lock, Pin};
use crate::catalog::{self, shown};
use crate::config::{Config, Inputs, lock_path};
use crate::guest::{Entry, text_of};
use crate::supervisor::Supervisor;
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell lock tools --config toolcell.toml           Review, and write toolcell.lock
  toolcell lock tools --config toolcell.toml --check   Fail if anything is not as pinned

While the lock file exists, only what it pins is served. With a folder among the paths, pins of
components that are not found are dropped. With files alone, the other pins stay.")]
pub(super) struct Args {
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
        bail!(Usage("the lock file lies beside the config, so pass --config FILE; an empty file will do".into()));
    };
    let (old, shown) = (Lock::read(&path)?, shown(&path));
    let new = survey(&args, old.clone().unwrap_or_default()).await?;
    if old.as_ref() == Some(&new) {
        return terminal::print(format_args!("{shown} is up to date."));
    }
    let old = old.unwrap_or_default();
    for name in old.components.keys().chain(new.components.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (old.components.get(name), new.components.get(name));
        if old != new {
            terminal::print(changes(name, old, new))?;
        }
    }
    ensure!(!args.check, "{shown} is missing or out of date; review the changes with `toolcell lock`");
    ensure!(terminal::confirm(&format!("Write this to {shown}?"), args.yes)?, "nothing was changed");
    new.write(&path)?;
    terminal::print(format_args!("{shown} pins {}.", text::counted(new.components.len(), "component")))
}

/// The lock as the files are now.
async fn survey(args: &Args, mut lock: Lock) -> Result<Lock> {
    let config = Config::load(Inputs { limits_only: true, ..args.settings.inputs(&args.paths) })?;
    let (found, builder) = (catalog::scan_existing(&args.paths)?, host::builder(&config, &Supervisor::default())?);
    if let Some(problem) = found.problems().next() {
        bail!(problem);
    }
    if args.paths.iter().any(|path| path.is_dir()) {
        lock.components.retain(|pinned, _| found.files.keys().any(|name| name.as_str() == pinned));
    }
    for (name, file) in &found.files {
        let _progress = terminal::progress(format!("Compiling {}", shown(file)), None);
        let build = builder.build(file, &config.settings(name).limits).await;
        let build = build.with_context(|| format!("nothing was changed, as {} cannot be pinned", shown(file)))?;
        let same = lock.components.remove(name.as_str()).filter(|pin| pin.digest == build.digest);
        lock.components.insert(name.to_string(), Pin::of(&build, same.and_then(|pin| pin.source)));
    }
    Ok(lock)
}

/// Entries are shown whole, since a model reads all of them.
pub(super) fn changes(name: &str, old: Option<&Pin>, new: Option<&Pin>) -> String {
    let name = text::name(name);
    let mut lines = vec![match (old, new) {
        (Some(old), Some(new)) => {
            format!("{BOLD}{name} has changed{BOLD:#}\n  from {}\n  to   {}", old.digest, new.digest)
        }
        (None, Some(new)) => format!("{BOLD}{name} is new{BOLD:#}\n  {}", new.digest),
        _ => return format!("{BOLD}{name} is gone{BOLD:#}\n"),
    }];
    let [old, new] = [old, new].map(|pin| pin.map(facts).unwrap_or_default());
    for (these, others, style, sign) in [(&old, &new, BAD, '-'), (&new, &old, GOOD, '+')] {
        let only_here = these.iter().filter(|fact| !others.contains(fact));
        lines.extend(only_here.map(|fact| format!("  {style}{sign}{style:#} {}", show::indent(fact, 4).trim_start())));
    }
    lines.join("\n") + "\n"
}

fn facts(pin: &Pin) -> Vec<String> {
    let fact = |noun: &str, entry: &Entry| {
        let members = entry.iter().filter(|(key, _)| *key != "name");
        let members: String = members.map(|(key, value)| format!("\n{}: {value}", text::name(key))).collect();
        format!("{noun} {}{}", text::name(text_of(entry, "name")), text::visible_json(&members))
    };
    let entries = pin.listing.lists().into_iter().flat_map(|(noun, all)| all.iter().map(move |it| fact(noun, it)));
    pin.imports.iter().map(|import| format!("import {}", text::line(import, 400))).chain(entries).collect()
}
