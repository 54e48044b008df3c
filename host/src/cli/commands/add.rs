//! `toolcell add`.

use crate::catalog::lock::{Lock, Pin, replace_file};
use crate::catalog::{Build, scan, shown};
use crate::cli::args::{Settings, ToolsFolder};
use crate::cli::report::Report;
use crate::cli::source::Source;
use crate::cli::{pin_changes, terminal, wiring};
use crate::config::Digest;
use crate::config::{ComponentName, Config, lock_path};
use crate::runtime::Supervisor;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell add ./weather.wasm
  toolcell add https://example.com/weather.wasm --digest sha256:9f86d0...
  toolcell add ghcr.io/acme/weather:1.2 --config toolcell.toml

A private registry is reached with the credentials of `docker login`. Nothing is granted.")]
pub(in crate::cli) struct Args {
    /// A path, an https URL or an OCI reference
    source: String,
    #[command(flatten)]
    folder: ToolsFolder,
    /// Install it under this name
    #[arg(long)]
    name: Option<String>,
    /// Fail unless the file has this SHA-256 digest
    #[arg(long, value_parser = |text: &str| Digest::try_from(text.to_owned()))]
    digest: Option<Digest>,
    /// Replace an installed component of the same name
    #[arg(long)]
    force: bool,
    /// Agree to pin it, and to its having the grants that the config has for its name
    #[arg(long, short)]
    yes: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let (source, folder) = (Source::parse(&args.source)?, &args.folder.dir);
    let config = args.settings.load(std::slice::from_ref(folder))?;
    let lock = config.inputs.file.as_deref().map(lock_path);
    let is_pinning = lock.as_deref().map(Lock::read).transpose()?.flatten().is_some();
    let name = ComponentName::from_key(&args.name.clone().unwrap_or_else(|| source.name()));

    let bytes = source.fetch(config.limits.max_component, &config.outbound).await;
    let bytes = bytes.with_context(|| format!("cannot get {source}"))?;
    let digest = Digest::of(&bytes);
    if let Some(expected) = &args.digest {
        ensure!(digest == *expected, "nothing was installed: the file has the digest {digest}, and not {expected}");
    }
    let path = destination(folder, &name, &digest, args.force)?;
    let build = {
        let (builder, limits) = (wiring::builder(&config, &Supervisor::default())?, &config.settings(&name).limits);
        let _progress = terminal::progress(format!("Compiling {name}"), None);
        builder
            .compile_bytes(&path, digest, &bytes, limits)
            .await
            .with_context(|| format!("{source} is not installed"))?
    };
    let report = Report::of(&build, &config);
    if args.json { terminal::print_json(&report) } else { terminal::print(format_args!("{report}\n")) }?;
    if !is_pinning {
        confirm_grants(&config, &name, args.yes)?;
    }

    let written = std::fs::create_dir_all(folder).map_err(Into::into).and_then(|()| replace_file(&path, &bytes));
    written.with_context(|| format!("cannot write {}; choose another folder with --dir", shown(&path)))?;
    terminal::say(format_args!("Installed {} with the digest {}", shown(&path), build.digest));
    lock.filter(|_| is_pinning).map_or(Ok(()), |lock| offer_pin(&lock, &name, &build, &source, args.yes))
}

/// The file that has the name now, or a new one.
fn destination(folder: &Path, name: &ComponentName, digest: &Digest, force: bool) -> Result<PathBuf> {
    let found = scan(&[folder.to_owned()])?;
    ensure!(!found.contested.contains_key(name), "several files in {} are `{name}`; remove them first", shown(folder));
    let Some(path) = found.files.get(name) else { return Ok(folder.join(format!("{name}.wasm"))) };
    let is_same = std::fs::File::open(path).and_then(Digest::read).is_ok_and(|installed| installed == *digest);
    let remedy = "pass --force to replace it (its grants and stored data go to the new one), or --name";
    ensure!(force || is_same, "{} is another file; {remedy}", shown(path));
    Ok(path.clone())
}

/// Grants hang on the name, so with no lock file they would pass to the newcomer unseen.
fn confirm_grants(config: &Config, name: &ComponentName, yes: bool) -> Result<()> {
    let grants = config.settings(name).grants().join(", ");
    let question = format!("Install it, with what the config grants `{name}` already: {grants}?");
    ensure!(grants.is_empty() || terminal::confirm(&question, yes)?, "nothing was installed");
    Ok(())
}

fn offer_pin(path: &Path, name: &ComponentName, build: &Build, source: &Source, yes: bool) -> Result<()> {
    let (pin, name) = (Pin::of(build, Some(source.to_string())), name.to_string());
    if yes || terminal::is_interactive() {
        let before = Lock::read(path)?.and_then(|mut lock| lock.components.remove(&name));
        terminal::say(pin_changes::describe(&name, before.as_ref(), Some(&pin)));
        // Read again, as someone may have changed it while we asked.
        if terminal::confirm(&format!("Pin it in {}?", shown(path)), yes)?
            && let Some(mut lock) = Lock::read(path)?
        {
            lock.components.insert(name, pin);
            lock.write(path)?;
            terminal::say(format_args!("Pinned it in {}", shown(path)));
            return Ok(());
        }
    }
    tracing::warn!("it is not served until {} pins it; run `toolcell lock`, or add it with --yes", shown(path));
    Ok(())
}
