//! `toolcell import`.

use crate::args::{Settings, ToolsFolder};
use crate::client_config::{self, PackageServer};
use crate::error::UsageError;
use crate::grants::Section;
use crate::host_variables::HostVariables;
use crate::sharing::{Candidate, Source};
use crate::terminal;
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use toolcell_core::{ComponentName, text};
use toolcell_server::config::{Config, Inputs, RewriteLock, lock_path, read_text};
use toolcell_server::review::{Reviewer, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  toolcell import ~/.cursor/mcp.json --config toolcell.toml

Each server that the client starts with npx or uvx is added, with its arguments and variables. A value
that looks like a secret is not copied: the config reads it from a variable. No folder or origin is granted.")]
pub(crate) struct Args {
    /// The client's file, with `mcpServers` in it
    file: PathBuf,
    #[command(flatten)]
    folder: ToolsFolder,
    #[command(flatten)]
    settings: Settings,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let Some(path) = args.settings.file.path() else {
        bail!(UsageError(
            "the servers' settings go into the config, so pass --config FILE; it need not exist yet".into()
        ));
    };
    let read = read_text(&args.file).and_then(|text| Ok((client_config::read(&text)?, text)));
    let (entries, text) = read.with_context(|| format!("{} cannot be read", shown(&args.file)))?;
    let configs = text + &read_text(&path).unwrap_or_default();
    let (mut variables, mut added, mut failed) = (HostVariables::beside(configs), 0, 0);
    for (key, entry) in entries {
        let (name, is_package) = (ComponentName::from_key(&key), entry.is_ok());
        match async { import(&name, entry?, &mut variables, &path, &args).await }.await {
            Ok(()) => added += 1,
            Err(why) => {
                failed += usize::from(is_package);
                terminal::print(format_args!("Left out `{name}`: {}", text::line(&format!("{why:#}"), 2000)))?;
            }
        }
    }
    for (name, found_in) in variables.to_set() {
        terminal::print(format_args!("Set {name} where toolcell runs, to {}.", text::line(found_in, 300)))?;
    }
    if added > 0 {
        let pinning = if lock_path(&path).exists() { ", and then run `toolcell lock`" } else { "" };
        let servers = text::counted(added, "server");
        terminal::print(format_args!(
            "Added {servers}. In {}, grant each the folders and origins that it needs{pinning}.",
            shown(&path)
        ))?;
    }
    ensure!(failed == 0, "{} could not be added", text::counted(failed, "server"));
    Ok(())
}

async fn import(
    name: &ComponentName,
    server: PackageServer,
    variables: &mut HostVariables,
    path: &Path,
    args: &Args,
) -> Result<()> {
    // Grants hang on the name, and must not pass to a newcomer unseen.
    ensure!(!Section::read(path, name)?.exists(), "{} has a section of that name already", shown(path));
    let existing = Some(path.to_owned()).filter(|path| path.exists());
    let config = Config::load(Inputs { file: existing, limits_only: true, ..args.settings.inputs(&[]) })?;
    let folder = args.folder.path(&args.settings.file, name);
    let candidate = Candidate::fetch(name.clone(), Source::parse(&server.source)?, None, &config).await?;
    candidate.compile(&Reviewer::new(&config.limits)?, &candidate.destination(&folder, false)?, &config).await?;

    let _alone = RewriteLock::acquire(path)?;
    let (mut grants, mut with_these) = (Section::read(path, name)?, variables.clone());
    grants.set_arguments(with_these.for_arguments(name.as_str(), &server.args))?;
    for (variable, value) in &server.env {
        grants.set_variable(variable, with_these.for_variable(name.as_str(), variable, value), None)?;
    }
    grants.save(args.settings.inputs(std::slice::from_ref(&folder)))?;
    *variables = with_these;
    candidate.install(&folder, false, None)
}
