//! `toolcell connect`.

use crate::args::ConfigFile;
use crate::terminal;
use anyhow::{Context, Result};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolcell connect claude-desktop tools --config toolcell.toml")]
pub(crate) struct Args {
    client: Client,
    /// The .wasm files and folders to serve
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Client {
    ClaudeDesktop,
    ClaudeCode,
    #[value(alias = "vs-code")]
    Vscode,
    Cursor,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let (command, mut words) = (absolute(&std::env::current_exe()?)?, vec!["serve".to_owned()]);
    for path in &args.paths {
        words.push(absolute(path)?);
    }
    if let Some(config) = args.config.path() {
        words.extend(["--config".into(), absolute(&config)?]);
        if std::fs::read_to_string(&config).is_ok_and(|text| text.contains("from-env")) {
            terminal::say("The config has `from-env` values. Set their variables in the client's entry, under `env`.");
        }
    }
    let (place, key) = match args.client {
        Client::ClaudeCode => {
            terminal::say("Run this:");
            let words = shell_words::join([command].into_iter().chain(words));
            return terminal::print(format_args!("claude mcp add toolcell -- {words}"));
        }
        Client::ClaudeDesktop => ("claude_desktop_config.json (Settings, Developer, Edit Config)", "mcpServers"),
        Client::Vscode => (".vscode/mcp.json", "servers"),
        Client::Cursor => ("~/.cursor/mcp.json", "mcpServers"),
    };
    let mut server = json!({ "command": command, "args": words });
    if !matches!(args.client, Client::ClaudeDesktop) {
        server["type"] = "stdio".into();
    }
    terminal::say(format_args!("Merge this into {place}:"));
    terminal::print_json(&json!({ key: { "toolcell": server } }))
}

/// A client starts its servers in a folder of its own choosing.
fn absolute(path: &Path) -> Result<String> {
    path.metadata().with_context(|| format!("cannot find {}", path.display()))?;
    let text = std::path::absolute(path)?.into_os_string().into_string().ok();
    text.with_context(|| format!("{} is not UTF-8, which a client's config needs; rename it", path.display()))
}
