//! `toolcell grant`.

use crate::args::{Settings, ToolsFolder};
use crate::error::UsageError;
use crate::grants::Grants;
use crate::{server_review, terminal};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use toolcell_core::{ComponentName, Need, Wanted};
use toolcell_server::config::{Config, Inputs, RewriteLock};
use toolcell_server::review::{Reviewer, scan, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell grant weather --config toolcell.toml
  toolcell grant notes --config toolcell.toml --yes --folder /notes=./my-notes")]
pub(crate) struct Args {
    /// The component's name
    name: String,
    /// Accept all that it asks for
    #[arg(long, short)]
    yes: bool,
    /// The folder to give it for a path that it asks for
    #[arg(long = "folder", value_name = "PATH=FOLDER")]
    folders: Vec<String>,
    #[command(flatten)]
    tools: ToolsFolder,
    #[command(flatten)]
    settings: Settings,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let Some(path) = args.settings.file.path() else {
        bail!(UsageError("grants go into the config, so pass --config FILE; it need not exist yet".into()));
    };
    let name = ComponentName::from_key(&args.name);
    let existing = Some(path.clone()).filter(|path| path.exists());
    let without_grants = Inputs { file: existing, limits_only: true, ..args.settings.inputs(&[]) };
    let config = Config::load(without_grants.clone())?;
    let tools = args.tools.path(&args.settings.file, &name);
    let file = scan(std::slice::from_ref(&tools))?.files.remove(&name);
    let file =
        file.with_context(|| format!("there is no `{name}` in {}; name its folder with --dir", shown(&tools)))?;
    let progress = terminal::progress(format!("Compiling {}", shown(&file)), None);
    let reviewer = Reviewer::new(&config.limits)?;
    let mut build = reviewer.build(&file, config.settings(&name)).await?;
    drop(progress);
    if build.is_of_sdk() {
        // One that fails without a grant has still said what it needs.
        let _ = server_review::list(&reviewer, &mut build, &name, without_grants).await?;
    }

    let mut grants = Grants::read(&path, &name)?;
    let mut accepted = Vec::new();
    for need in &build.description.listing.about.needs {
        if !grants.covers(&need.wanted) && terminal::confirm(&format!("`{name}` asks for {need}. Grant it?"), args.yes)?
        {
            let folder = folder_for(need, &args)?;
            grants.add(&need.wanted, folder.as_deref())?;
            terminal::say(format_args!("Granted {need}"));
            if let Wanted::Variable { name: variable } | Wanted::Secret { variable, .. } = &need.wanted {
                terminal::say(format_args!("  Set {variable} where toolcell runs, or the component is not served."));
            }
            accepted.push((&need.wanted, folder));
        }
    }
    if accepted.is_empty() {
        return terminal::print(format_args!("Nothing more was granted to `{name}`."));
    }
    // The config is read again, as it may have been changed while the operator was asked.
    let _alone = RewriteLock::acquire(&path)?;
    let mut grants = Grants::read(&path, &name)?;
    for (wanted, folder) in accepted {
        if !grants.covers(wanted) {
            grants.add(wanted, folder.as_deref())?;
        }
    }
    grants.save(&path, args.settings.inputs(&[tools]))?;
    terminal::print(format_args!("Wrote {}", shown(&path)))
}

/// Only the operator can say which folder of the host is meant.
fn folder_for(need: &Need, args: &Args) -> Result<Option<PathBuf>> {
    let Wanted::Folder { path, .. } = &need.wanted else { return Ok(None) };
    let given = args.folders.iter().find_map(|pair| pair.strip_prefix(path)?.strip_prefix('=')).map(String::from);
    let typed = given.or_else(|| (!args.yes).then(|| terminal::ask("Which folder?")).flatten());
    let typed = typed.with_context(|| format!("nothing was changed; name a folder with --folder {path}=FOLDER"))?;
    let folder = Path::new(typed.trim()).canonicalize().ok().filter(|folder| folder.is_dir());
    folder.with_context(|| format!("nothing was changed, as `{}` is no folder", typed.trim())).map(Some)
}
