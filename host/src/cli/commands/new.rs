//! `toolcell new`.

use crate::cli::error::UsageError;
use crate::cli::show;
use crate::cli::terminal::{self, BOLD};
use crate::config::ComponentName;
use anyhow::{Context, Result, ensure};
use include_dir::{Dir, DirEntry, include_dir};
use std::path::{Path, PathBuf};

/// Its links to `wit/` and to the SDK are followed here and by `cargo package`, so a project gets
/// its own copies and needs neither a registry nor a checkout.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Cargo leaves a folder with a manifest out of a package, and Git would obey an ignore file.
const RENAMED: [(&str, &str); 2] = [("manifest.toml", "Cargo.toml"), ("gitignore", ".gitignore")];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolcell new greeter --lang python")]
pub(in crate::cli) struct Args {
    /// The folder to create, whose name becomes the component's
    name: PathBuf,
    #[arg(long, default_value = "rust")]
    lang: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "py")]
    Python,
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

    let language = match lang {
        Language::Rust => "rust",
        Language::Js => "js",
        Language::Python => "python",
    };
    let fill = |text: &str| {
        let text = text.replace("{{name}}", &name).replace("{{crate}}", &name.replace('-', "_"));
        // The SDK's copy is no part of our workspace.
        text.replace("[lints]\nworkspace = true\n\n", "")
    };
    let template = TEMPLATES.get_dir(language).context("this build has no templates")?;
    unpack(template, folder, &fill).with_context(|| format!("cannot create {}", folder.display()))?;

    // The README's first block is the one place that has the commands.
    let readme = std::fs::read_to_string(folder.join("README.md"))?;
    let commands = readme.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or_default();
    let commands = format!("cd {}\n{commands}", shell_words::quote(&folder.to_string_lossy()));
    terminal::print(format_args!(
        "Created {BOLD}{name}{BOLD:#}. To test, build and call it:\n\n{}",
        show::indent(&commands, 2)
    ))
}

fn unpack(template: &Dir, folder: &Path, fill: &impl Fn(&str) -> String) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for entry in template.entries() {
        let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
        let path = folder.join(RENAMED.iter().find(|(stored, _)| *stored == name).map_or(&*name, |(_, real)| real));
        match entry {
            DirEntry::Dir(inner) => unpack(inner, &path, fill)?,
            DirEntry::File(file) => std::fs::write(path, fill(&String::from_utf8_lossy(file.contents())))?,
        }
    }
    Ok(())
}
