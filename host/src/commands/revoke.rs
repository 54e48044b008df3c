//! `toolcell revoke`.

use crate::args::ConfigFile;
use crate::error::UsageError;
use crate::grants::{GRANT_KEYS, Granted, Section};
use crate::terminal;
use anyhow::{Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use std::path::PathBuf;
use toolcell_core::{ComponentName, Origin};
use toolcell_server::config::RewriteLock;
use toolcell_server::review::shown;

/// `grant` can raise these, so they can be set back too.
const LIMIT_KEYS: [&str; 2] = ["timeout", "memory"];

#[derive(clap::Args)]
#[command(after_help = "\
Without a grant to take back, it asks about each one. A running server follows at once.

Examples:
  toolcell revoke github --config toolcell.toml --origin https://api.github.com
  toolcell revoke notes --config toolcell.toml --key keyvalue")]
pub(crate) struct Args {
    /// The component's name
    name: String,
    /// Take back an origin, with the secrets and keys that go there
    #[arg(long = "origin", value_name = "URL")]
    origins: Vec<Origin>,
    /// Take back a folder or a file
    #[arg(long = "folder", value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Take back a variable
    #[arg(long = "env", value_name = "NAME")]
    variables: Vec<String>,
    /// Take back all that a key of the config grants
    #[arg(long = "key", value_name = "KEY", value_parser = PossibleValuesParser::new(GRANT_KEYS.into_iter().chain(LIMIT_KEYS)))]
    keys: Vec<String>,
    /// Take back every grant
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    config: ConfigFile,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let Some(path) = args.config.path() else {
        bail!(UsageError("grants are in the config, so pass --config FILE".into()));
    };
    ensure!(path.is_file(), "there is no config {}; correct --config", shown(&path));
    let name = ComponentName::from_key(&args.name);
    let section = Section::read(&path, &name)?;
    ensure!(section.exists(), "{} has no section for `{name}`, so it grants it nothing", shown(&path));
    let chosen = choose(&section, &name, args)?;
    if chosen.is_empty() {
        return terminal::print(format_args!("Nothing was taken from `{name}`."));
    }
    // A mistake elsewhere in the config must not keep a grant in force, so the result is not checked.
    let _alone = RewriteLock::acquire(&path)?;
    let mut section = Section::read(&path, &name)?;
    let removed = section.remove_all(chosen)?;
    section.write()?;
    removed.iter().for_each(|granted| terminal::say(format_args!("Revoked {granted}")));
    for left in removed.iter().flat_map(|lost| section.granted_around(lost)) {
        tracing::warn!("`{name}` still reaches files there through `{left}`; revoke that too, or use its `hide`");
    }
    terminal::print(format_args!("Wrote {}", shown(&path)))
}

fn choose(section: &Section, name: &ComponentName, args: &Args) -> Result<Vec<Granted>> {
    let all: Vec<_> = GRANT_KEYS.into_iter().flat_map(|key| section.granted_under(key)).collect();
    let in_words = Some(all.iter().map(Granted::to_string).collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
    let in_words = in_words.unwrap_or("nothing".into());
    let mut named = Vec::new();
    for origin in args.origins.iter().filter(|_| !args.all) {
        named.push((origin.to_string(), section.granted_origin(origin)?));
    }
    named.extend(args.folders.iter().map(|folder| (shown(folder), section.granted_folder(folder))));
    named.extend(args.variables.iter().map(|variable| (variable.clone(), section.granted_variable(variable))));
    named.extend(args.keys.iter().map(|key| (key.clone(), section.granted_under(key))));
    let mut chosen = if args.all { all.clone() } else { Vec::new() };
    if named.is_empty() && !args.all {
        let remedy = "name a grant to take back, or pass --all";
        ensure!(terminal::is_interactive(), UsageError(format!("{remedy}; `{name}` is granted {in_words}")));
        for granted in all {
            let question = format!("`{name}` is granted {granted}. Take it back?");
            chosen.extend(terminal::confirm(&question, false)?.then_some(granted));
        }
    }
    for (what, mut found) in named {
        ensure!(!found.is_empty(), "nothing was changed, as `{name}` has no grant of {what}; it is granted {in_words}");
        found.retain(|granted| !chosen.contains(granted));
        chosen.append(&mut found);
    }
    Ok(chosen)
}
