//! `toolcell grant`.

use crate::args::{Settings, ToolsFolder};
use crate::error::UsageError;
use crate::grants::{Grant, Section, offers_for_denials};
use crate::host_variables::Setting;
use crate::record::Records;
use crate::{server_review, terminal, text_file};
use anyhow::{Context, Result, bail};
use std::path::{Component, Path, PathBuf};
use toolcell_core::{ComponentName, Limits, Need, Origin, Size, Time, Wanted, text};
use toolcell_server::config::{Config, Inputs, RewriteLock};
use toolcell_server::review::{Build, Reviewer, scan, shown};

#[derive(clap::Args)]
#[command(after_help = "\
Without a grant to add, it asks about what the component says it needs, and what it has been denied.

Examples:
  toolcell grant weather --config toolcell.toml
  toolcell grant esbuild --config toolcell.toml --folder ./src --write")]
pub(crate) struct Args {
    /// The component's name
    name: String,
    /// Let it send HTTP requests there
    #[arg(long = "origin", value_name = "URL")]
    origins: Vec<Origin>,
    /// Let those origins have private addresses
    #[arg(long, requires = "origins")]
    private: bool,
    /// Let it read a folder or a file, at its own path or at /PATH
    #[arg(long = "folder", value_name = "[/PATH=]FOLDER")]
    folders: Vec<String>,
    /// Let it change those folders too
    #[arg(long, requires = "folders")]
    write: bool,
    /// Give it a variable of yours, or a fixed value
    #[arg(long = "env", value_name = "NAME[=VALUE]")]
    variables: Vec<String>,
    /// Hide those variables' values, and send them to this origin alone
    #[arg(long, value_name = "URL", requires = "variables")]
    only_to: Option<Origin>,
    /// Accept all that it says it needs, but nothing that it was denied
    #[arg(long, short)]
    yes: bool,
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
    let config = Config::load(Inputs { file: existing, limits_only: true, ..args.settings.inputs(&[]) })?;
    let tools = args.tools.path(&args.settings.file, &name);
    let file = scan(std::slice::from_ref(&tools))?.files.remove(&name);
    let file =
        file.with_context(|| format!("there is no `{name}` in {}; name its folder with --dir", shown(&tools)))?;
    let inputs = args.settings.inputs(&[tools]);

    // A folder with a path may be the answer to a need, and only the file knows its needs.
    let mut accepted = named_grants(&args, &[])?;
    if accepted.is_empty() || args.yes || args.folders.iter().any(|folder| with_path(folder).is_some()) {
        let build = describe(&file, &name, &config).await?;
        let needs = &build.description.listing.about.needs;
        let beside_needs = named_grants(&args, needs)?;
        if args.yes || (beside_needs.is_empty() && !args.write) {
            accepted = beside_needs;
        }
        let (mut section, has_named_any) = (Section::read(&path, &name)?, !accepted.is_empty());
        accepted.iter().try_for_each(|grant| section.add(grant))?;
        for need in needs.iter().filter(|_| args.yes || !has_named_any) {
            let grant = ask_about(need, &name, (&section, config.settings(&name).limits()), &args)?;
            grant.iter().try_for_each(|grant| section.add(grant))?;
            accepted.extend(grant);
        }
        if !has_named_any {
            let offers = offers_for_denials(Records::of(&config), (&name, &build.digest), &section)?;
            accepted.extend(ask_about_denials(offers, &name, section, &inputs, args.yes)?);
        }
    }
    if accepted.is_empty() {
        let others = "--origin, --folder and --env grant what it has not asked for";
        return terminal::print(format_args!("Nothing more was granted to `{name}`; {others}."));
    }
    // The config is read again, as it may have been changed while the operator was asked.
    let _alone = RewriteLock::acquire(&path)?;
    let mut section = Section::read(&path, &name)?;
    let (folders_before, mut report) = (section.granted_under("fs"), Vec::new());
    for grant in &accepted {
        let before = section.values();
        section.add(grant)?;
        if section.values() == before {
            report.push(format!("Left as it is, since the config has an entry for it: {grant}"));
            continue;
        }
        report.push(format!("Granted {grant}"));
        let remind = |variable| format!("  Set {variable} where toolcell runs, or the component is not served.");
        report.extend(grant.variable_of_host().map(remind));
    }
    let folders = section.granted_under("fs");
    let replaced = folders_before.iter().filter(|old| !folders.iter().any(|new| new.has_host_of(old)));
    report.extend(replaced.map(|old| format!("Revoked {old}, which had that path in the guest")));
    section.save(inputs)?;
    report.iter().for_each(terminal::say);
    terminal::print(format_args!("Wrote {}", shown(&path)))
}

async fn describe(file: &Path, name: &ComponentName, config: &Config) -> Result<Build> {
    let progress = terminal::progress(format!("Compiling {}", shown(file)), None);
    let reviewer = Reviewer::new(&config.limits)?;
    let mut build = reviewer.build(file, config.settings(name)).await?;
    drop(progress);
    if build.is_of_sdk() {
        // One that fails without a grant has still said what it needs.
        let _ = server_review::list(&reviewer, &mut build, name, config.inputs.clone()).await?;
    }
    Ok(build)
}

/// The grants in the flags, without the folders that are meant for one of `needs`.
fn named_grants(args: &Args, needs: &[Need]) -> Result<Vec<Grant>> {
    let origin = |origin: &Origin| Grant::Origin { origin: origin.clone(), is_private: args.private };
    let mut grants: Vec<_> = args.origins.iter().map(origin).collect();
    for text in &args.folders {
        let (guest, host) = with_path(text).map_or((None, &**text), |(guest, host)| (Some(guest), host));
        if !needs.iter().any(|need| matches!(&need.wanted, Wanted::Folder { path, .. } if guest == Some(path))) {
            grants.push(Grant::Folder { host: existing(host)?, guest: guest.map(String::from), write: args.write });
        }
    }
    for text in &args.variables {
        let (name, setting) = match text.split_once('=') {
            Some(_) if args.only_to.is_some() => {
                bail!(UsageError(
                    "a key does not belong in the config; set it where toolcell runs, and pass --env NAME".into()
                ))
            }
            Some((name, value)) => (name, Setting::Literal(value.into())),
            None => (&**text, Setting::FromEnv(text.clone())),
        };
        if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c.is_control()) {
            bail!(UsageError("--env takes NAME or NAME=VALUE, with no space in the name".into()));
        }
        grants.push(Grant::Variable { name: name.into(), setting, only_to: args.only_to.clone() });
    }
    Ok(grants)
}

/// Splits `/PATH=FOLDER`, unless all of it is the name of a folder.
fn with_path(text: &str) -> Option<(&str, &str)> {
    text.split_once('=').filter(|_| text.starts_with('/') && !Path::new(text).exists())
}

fn existing(typed: &str) -> Result<PathBuf> {
    let path = text_file::with_home(Path::new(typed));
    let real =
        path.canonicalize().with_context(|| format!("nothing was changed, as `{typed}` is no folder or file"))?;
    // An agent names files by the path that its user knows, so a link in that stays.
    let goes_up = path.components().any(|step| step == Component::ParentDir);
    Ok(if goes_up { real } else { std::path::absolute(path)?.components().collect() })
}

fn ask_about(need: &Need, name: &ComponentName, now: (&Section, &Limits), args: &Args) -> Result<Option<Grant>> {
    let (section, limits) = now;
    let agrees = || terminal::confirm(&format!("`{name}` asks for {need}. Grant it?"), args.yes);
    let origin = |text: &String| text.parse::<Origin>().map_err(anyhow::Error::msg);
    let grant = match &need.wanted {
        Wanted::Folder { path, write } if !section.has_folder_at(path, *write) && agrees()? => {
            return Ok(Some(Grant::Folder { host: folder_for(path, args)?, guest: Some(path.clone()), write: *write }));
        }
        Wanted::Origin { origin: text } => Grant::Origin { origin: origin(text)?, is_private: false },
        Wanted::Variable { name } => {
            Grant::Variable { name: name.clone(), setting: Setting::FromEnv(name.clone()), only_to: None }
        }
        Wanted::Secret { origin: text, header, prefix, variable } => {
            let [header, prefix, variable] = [header, prefix, variable].map(String::clone);
            Grant::Secret { origin: origin(text)?, header, prefix, variable }
        }
        Wanted::Calls { tools } => Grant::Calls(tools.clone()),
        Wanted::Store => Grant::Store,
        Wanted::Time { seconds } if u64::from(*seconds) > limits.timeout.0.as_secs() => {
            Grant::Time(Time::seconds((*seconds).into()))
        }
        Wanted::Memory { mebibytes } if Size::mib(*mebibytes as usize) > limits.memory => {
            Grant::Memory(Size::mib(*mebibytes as usize))
        }
        Wanted::Folder { .. } | Wanted::Time { .. } | Wanted::Memory { .. } => return Ok(None),
    };
    Ok((!section.covers(&grant) && agrees()?).then_some(grant))
}

/// Only the operator can say which folder of the host is meant.
fn folder_for(path: &str, args: &Args) -> Result<PathBuf> {
    let given = args.folders.iter().find_map(|pair| pair.strip_prefix(path)?.strip_prefix('=')).map(String::from);
    let typed = given.or_else(|| (!args.yes).then(|| terminal::ask("Which folder?")).flatten());
    existing(typed.with_context(|| format!("nothing was changed; name a folder with --folder {path}=FOLDER"))?.trim())
}

/// The guest has chosen these, so a person accepts each one, and `--yes` none.
fn ask_about_denials(
    offers: Vec<Grant>,
    name: &ComponentName,
    mut section: Section,
    inputs: &Inputs,
    yes: bool,
) -> Result<Vec<Grant>> {
    let mut accepted = Vec::new();
    for grant in offers {
        let mut with_it = section.clone();
        if section.covers(&grant) {
            continue;
        }
        if let Err(why) = with_it.add(&grant).and_then(|()| with_it.check(inputs.clone())) {
            terminal::say(format_args!(
                "`{name}` was denied {grant}, which is not offered: {}",
                text::line(&why.to_string(), 1000)
            ));
        } else if yes || !terminal::is_interactive() {
            let remedy = "To be asked about it, run this on a terminal and without --yes.";
            terminal::say(format_args!("`{name}` was denied {grant}. {remedy}"));
        } else if terminal::confirm(&format!("`{name}` was denied {grant}. Grant it?"), false)? {
            section = with_it;
            accepted.push(grant);
        }
    }
    Ok(accepted)
}
