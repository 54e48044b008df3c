//! The clients that `connect` knows, and where each keeps its servers.

use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    #[value(alias = "vs-code")]
    Vscode,
    Cursor,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
}

impl Client {
    /// It is the user's own file where the client has one at a known place, as the entry has this machine's paths.
    pub(crate) fn file(self) -> Result<PathBuf> {
        let home = || std::env::home_dir().context("there is no home folder; name the client's file with --file");
        let from = |variable| std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        let or_in_home = |variable, folder| from(variable).map_or_else(|| home().map(|home| home.join(folder)), Ok);
        Ok(match self {
            Self::ClaudeDesktop => match std::env::consts::OS {
                "macos" => home()?.join("Library/Application Support"),
                "windows" => or_in_home("APPDATA", "AppData/Roaming")?,
                _ => or_in_home("XDG_CONFIG_HOME", ".config")?,
            }
            .join("Claude/claude_desktop_config.json"),
            Self::ClaudeCode => or_in_home("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
            Self::Vscode => ".vscode/mcp.json".into(),
            Self::Cursor => home()?.join(".cursor/mcp.json"),
            Self::Codex => or_in_home("CODEX_HOME", ".codex")?.join("config.toml"),
            Self::Gemini => or_in_home("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"),
        })
    }

    pub(super) fn key_of_servers(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    /// Whether an entry names its transport.
    pub(super) fn has_type(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Vscode | Self::Cursor)
    }
}
