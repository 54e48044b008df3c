//! `toolcell connect`.

use crate::args::ConfigFile;
use crate::client_setup::{Client, Entry, lasting_binary};
use crate::{terminal, text_file};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use toolcell_core::text;
use toolcell_server::config::RewriteLock;
use toolcell_server::review::shown;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolcell connect claude-desktop tools --config toolcell.toml --write")]
pub(crate) struct Args {
    client: Client,
    /// The .wasm files and folders to serve
    #[arg(default_value = "tools", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add toolcell to the client's own file, and keep all else in it
    #[arg(long)]
    write: bool,
    /// Write to this file of the client's, and not to its usual one
    #[arg(long, requires = "write")]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut words = vec!["serve".to_owned()];
    for path in &args.paths {
        words.push(absolute(path)?);
    }
    args.config.mention_if_overlooked(&args.paths);
    if let Some(config) = args.config.path() {
        words.extend(["--config".into(), absolute(&config)?]);
        if text_file::read(&config).is_ok_and(|text| text.contains("from-env")) {
            terminal::say("The config has `from-env` values. Set their variables in the client's entry, under `env`.");
        }
    }
    let entry = Entry { command: absolute(&lasting_binary()?)?, args: words };
    let file = args.file.as_deref().map(text_file::with_home).map_or_else(|| args.client.file(), Ok);
    if args.write {
        return write(&entry, args.client, &file?);
    }
    if args.client == Client::ClaudeCode {
        terminal::say("Run this, or pass --write:");
        let words = shell_words::join([entry.command].into_iter().chain(entry.args));
        return terminal::print(format_args!("claude mcp add toolcell -- {words}"));
    }
    let place = file.map_or("the client's config".into(), |file| shown(&file));
    terminal::say(format_args!("Merge this into {place}, or pass --write:"));
    terminal::print(text::visible_json(entry.merged_into("", args.client)?.trim_end()))
}

fn write(entry: &Entry, client: Client, file: &Path) -> Result<()> {
    let folder = std::path::absolute(file)?.parent().map(std::fs::create_dir_all).transpose();
    folder.with_context(|| format!("cannot make the folder of {}", shown(file)))?;
    let _alone = RewriteLock::acquire(file)?;
    let before = text_file::read(file)?;
    let after = entry.merged_into(&before, client);
    let after = after.with_context(|| format!("nothing was changed, as {} must be mended first", shown(file)))?;
    // The config may be what holds the tools back, with its lock file or with `confirm`.
    ensure!(
        after.matches("--config").count() >= before.matches("--config").count(),
        "nothing was changed, as toolcell's entry in {} has a config; pass --config, or remove that entry",
        shown(file)
    );
    if after == before {
        return terminal::print(format_args!("{} starts toolcell in this way already.", shown(file)));
    }
    text_file::write(file, &after)?;
    terminal::print(format_args!("Wrote {}. Restart the client, and it has the tools.", shown(file)))
}

/// A client starts its servers in a folder of its own choosing.
fn absolute(path: &Path) -> Result<String> {
    path.metadata().with_context(|| format!("cannot find {}", path.display()))?;
    let text = std::path::absolute(path)?.into_os_string().into_string().ok();
    text.with_context(|| format!("{} is not UTF-8, which a client's config needs; rename it", path.display()))
}
