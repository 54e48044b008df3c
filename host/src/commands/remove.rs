//! `toolcell remove`.

use crate::args::{ConfigFile, ToolsFolder};
use crate::terminal;
use anyhow::{Context, Result, bail};
use toolcell_core::ComponentName;
use toolcell_server::config::{Config, Inputs, lock_path, servers_folder};
use toolcell_server::review::{Lock, scan, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  toolcell remove weather --config toolcell.toml

Its file and its pin are removed. Its section of the config and its stored data stay.")]
pub(crate) struct Args {
    /// The component's name
    name: String,
    #[command(flatten)]
    folder: ToolsFolder,
    #[command(flatten)]
    config: ConfigFile,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let name = ComponentName::from_key(&args.name);
    let folder = &args.folder.path(&args.config, &name);
    let mut found = scan(std::slice::from_ref(folder))?;
    let files: Vec<_> =
        found.files.remove(&name).into_iter().chain(found.contested.remove(&name).unwrap_or_default()).collect();
    if let Some(config) = args.config.path().filter(|config| !config.is_file()) {
        bail!("there is no config {}; correct --config", shown(&config));
    }
    let path = args.config.path().as_deref().map(lock_path);
    let lock = path.as_deref().map(Lock::read).transpose()?.flatten();
    let pinned_in = path.filter(|_| lock.is_some_and(|lock| lock.components.contains_key(name.as_str())));
    if files.is_empty() && pinned_in.is_none() {
        let meant = toolcell_core::text::nearest(name.as_str(), found.files.keys().map(ComponentName::as_str));
        let hint = meant.map_or("name its folder with --dir".into(), |meant| format!("did you mean `{meant}`?"));
        bail!("there is no `{name}` in {}; {hint}", shown(folder));
    }
    for file in files {
        std::fs::remove_file(&file).with_context(|| format!("cannot remove {}", shown(&file)))?;
        terminal::print(format_args!("Removed {}", shown(&file)))?;
    }
    if let Some(path) = pinned_in {
        Lock::edit(&path, |lock| {
            lock.components.remove(name.as_str());
            Ok(())
        })?;
        terminal::print(format_args!("Removed its pin from {}", shown(&path)))?;
    }
    if let Some(data) = servers_folder(&name).filter(|data| data.exists()) {
        tracing::warn!("its data stays in {}; delete that, or the next server of that name gets it", shown(&data));
    }
    // A config that has a mistake must not keep a component from being removed.
    let config = Config::load(Inputs { file: args.config.path(), limits_only: true, ..Inputs::default() });
    let grants = config.map(|config| config.settings(&name).grants().join(", ")).unwrap_or_default();
    if !grants.is_empty() {
        let remedy = format!("delete [components.{name}], or the next file of that name gets it");
        tracing::warn!("the config still grants `{name}`: {grants}; {remedy}");
    }
    Ok(())
}
