//! `toolcell new`.

use crate::error::UsageError;
use crate::project::{self, Language};
use crate::show;
use crate::terminal::{self, BOLD};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use toolcell_core::ComponentName;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolcell new greeter --lang python")]
pub(crate) struct Args {
    /// The folder to create, whose name becomes the component's
    name: PathBuf,
    #[arg(long, default_value = "rust")]
    lang: Language,
}

pub(super) fn run(Args { name: folder, lang }: &Args) -> Result<()> {
    let typed = std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let name = ComponentName::from_key(&typed).to_string();
    let is_usable = name.starts_with(char::is_alphabetic) && typed.is_ascii() && !name.starts_with("toolcell-sdk");
    ensure!(
        is_usable,
        UsageError(format!(
            "`{typed}` cannot name a package; use ASCII letters, digits and `-`, starting with a letter"
        ))
    );
    let is_free = folder.read_dir().map_or(folder.symlink_metadata().is_err(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists and is not an empty folder; choose another name", folder.display());

    project::create(folder, &name, *lang)?;

    // The README's first block is the one place that has the commands.
    let readme = std::fs::read_to_string(folder.join("README.md"))?;
    let commands = readme.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or_default();
    let commands = format!("cd {}\n{commands}", shell_words::quote(&folder.to_string_lossy()));
    terminal::print(format_args!(
        "Created {BOLD}{name}{BOLD:#}. To test, build and call it:\n\n{}",
        show::indent(&commands, 2)
    ))
}
