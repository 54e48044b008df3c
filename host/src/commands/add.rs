//! `toolcell add`.

use crate::args::{Settings, ToolsFolder};
use crate::error::UsageError;
use crate::report::Report;
use crate::sharing::{Candidate, Source};
use crate::{pin_changes, server_review, terminal};
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use toolcell_core::{ComponentName, Digest};
use toolcell_server::config::{Config, lock_path};
use toolcell_server::review::{Kind, Lock, Reviewer, scan, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell add npm:@modelcontextprotocol/server-memory
  toolcell add pypi:mcp-server-time
  toolcell add ./weather.wasm
  toolcell add https://example.com/weather.wasm --digest sha256:9f86d0...
  toolcell add ghcr.io/acme/weather:1.2 --config toolcell.toml

A private registry is reached with the credentials of `docker login`. Nothing is granted.")]
pub(crate) struct Args {
    /// npm:NAME[@VERSION], pypi:NAME[==VERSION], a path, an https URL or an OCI reference
    source: String,
    #[command(flatten)]
    folder: ToolsFolder,
    /// Install it under this name
    #[arg(long)]
    name: Option<String>,
    /// A further requirement for a server from PyPI, such as "mcp<2"
    #[arg(long, value_name = "REQUIREMENT")]
    with: Vec<String>,
    /// Fail unless the file has this SHA-256 digest
    #[arg(long, value_parser = |text: &str| Digest::try_from(text.to_owned()))]
    digest: Option<Digest>,
    /// Its Sigstore bundle, if that is not published with it
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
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
    let mut source = Source::parse(&args.source)?;
    for requirement in &args.with {
        let Source::Pypi(package) = &mut source else { bail!(UsageError("--with is only for pypi:NAME".into())) };
        package.add_requirement(requirement)?;
    }
    let name = ComponentName::from_key(&args.name.clone().unwrap_or_else(|| source.name()));
    let folder = &args.folder.path(&args.settings.file, &name);
    let config = args.settings.load(std::slice::from_ref(folder))?;
    let lock_file = lock_file_for(&name, folder, &config)?;

    let candidate = Candidate::fetch(name.clone(), source, args.bundle.as_deref(), &config).await?;
    let digest = &candidate.digest;
    if let Some(expected) = &args.digest {
        ensure!(digest == expected, "nothing was installed: the file has the digest {digest}, and not {expected}");
    }
    let reviewer = Reviewer::new(&config.limits)?;
    let mut build = candidate.compile(&reviewer, &candidate.destination(folder, args.force)?, &config).await?;
    let is_server = build.description.kind == Kind::Server;
    if is_server {
        ensure!(server_review::may_run(&name, &config, args.yes)?, "nothing was installed");
        let inputs = args.settings.inputs(std::slice::from_ref(folder));
        if let Err(why) = server_review::list(&reviewer, &mut build, &name, inputs).await? {
            build.description.notes.push(format!("it needs more settings before it can list its tools: {why}"));
        }
    }
    let report = Report::of(&build, &config);
    if args.json { terminal::print_json(&report) } else { terminal::print(format_args!("{report}\n")) }?;
    let Some(lock_file) = lock_file else {
        confirm_grants(&config, &name, args.yes || is_server)?;
        return candidate.install(folder, args.force, None);
    };

    let pin = candidate.pin(&build);
    // `toolcell lock` can pin a file later, but it cannot record a signer.
    let needs_pin = candidate.signer.is_some();
    if args.yes || terminal::is_interactive() || needs_pin {
        let before = Lock::read(&lock_file)?.and_then(|mut lock| lock.components.remove(name.as_str()));
        terminal::say(pin_changes::describe(name.as_str(), before.as_ref(), Some(&pin), &config));
        if terminal::confirm(&format!("Pin it in {}?", shown(&lock_file)), args.yes)? {
            return candidate.install(folder, args.force, Some((&lock_file, pin)));
        }
    }
    ensure!(!needs_pin, "nothing was installed");
    candidate.install(folder, args.force, None)?;
    tracing::warn!("it is not served until {} pins it; run `toolcell lock`, or add it with --yes", shown(&lock_file));
    Ok(())
}

/// The lock file if there is one, or if one must be started to record a signer.
fn lock_file_for(name: &ComponentName, folder: &Path, config: &Config) -> Result<Option<PathBuf>> {
    let Some(path) = config.inputs.file.as_deref().map(lock_path) else { return Ok(None) };
    if Lock::read(&path)?.is_some() {
        return Ok(Some(path));
    }
    if config.signatures.signers_of(name).is_empty() {
        return Ok(None);
    }
    let is_served = |other: &ComponentName| config.signatures.accepts(other, None);
    ensure!(
        !scan(&[folder.to_owned()])?.files.keys().any(is_served),
        "its signer goes into the lock file, and a new one would shut out the other tools; run `toolcell lock {}` first",
        shown(folder)
    );
    Ok(Some(path))
}

/// Grants hang on the name, so with no lock file they would pass to the newcomer unseen.
fn confirm_grants(config: &Config, name: &ComponentName, yes: bool) -> Result<()> {
    let grants = config.settings(name).grants().join(", ");
    let question = format!("Install it, with what the config grants `{name}` already: {grants}?");
    ensure!(grants.is_empty() || terminal::confirm(&question, yes)?, "nothing was installed");
    Ok(())
}
