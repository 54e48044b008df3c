//! The command line. Each command's own arguments stand beside its code.

use super::{add, call, connect, inspect, list, lock, new, remove, serve};
use crate::config::{Config, Inputs, LimitSettings};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// An MCP server whose tools run as sandboxed WebAssembly components.
#[derive(Parser)]
#[command(
    name = "toolcell",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  toolcell new greeter --lang rust           Start a tool of your own
  toolcell add ghcr.io/acme/weather:1.2      Install someone else's into ./tools
  toolcell call tools greet '{\"name\":\"Ada\"}'  Try it
  toolcell serve tools                       Serve the folder over stdio
  toolcell connect cursor tools              Tell a client how to start that

Exit status: 0 done, 1 failed, 2 wrong usage."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Serve .wasm files and folders of them, over stdio or HTTP
    Serve(Box<serve::Args>),
    /// List what a file, a folder or any MCP server offers
    List(list::Args),
    /// Call a tool of a file, a folder or any MCP server
    Call(call::Args),
    /// Show what a component offers and may need, without granting it anything
    Inspect(inspect::Args),
    /// Create a project for a new tool
    New(new::Args),
    /// Install a component from a path, an https URL or an OCI registry
    Add(add::Args),
    /// Remove an installed component
    Remove(remove::Args),
    /// Review components, and pin them in the config's lock file
    Lock(lock::Args),
    /// Print the config that makes an MCP client start toolcell
    Connect(connect::Args),
    /// Print the JSON Schema of toolcell.toml, for editors
    Schema,
    /// Print a script that completes toolcell's commands in a shell
    #[command(after_help = "Example:\n  source <(toolcell completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// The child process that compiles one file
    #[command(hide = true)]
    Compile(LimitSettings),
}

#[derive(Args)]
pub(super) struct ConfigFile {
    /// The file with limits and grants. None is ever found by looking
    #[arg(long, env = "TOOLCELL_CONFIG", value_name = "FILE", hide_env_values = true)]
    config: Option<std::ffi::OsString>,
}

impl ConfigFile {
    /// An empty variable counts as unset.
    pub(super) fn path(&self) -> Option<PathBuf> {
        self.config.clone().filter(|path| !path.is_empty()).map(PathBuf::from)
    }
}

#[derive(Args)]
pub(super) struct Settings {
    #[command(flatten)]
    pub(super) file: ConfigFile,
    #[command(flatten)]
    pub(super) limits: LimitSettings,
}

impl Settings {
    pub(super) fn inputs(&self, tools: &[PathBuf]) -> Inputs {
        Inputs { file: self.file.path(), limits: self.limits.clone(), tools: tools.into(), ..Inputs::default() }
    }

    pub(super) fn load(&self, tools: &[PathBuf]) -> anyhow::Result<Config> {
        Config::load(self.inputs(tools))
    }
}

#[derive(Args)]
pub(super) struct ToolsFolder {
    /// The folder of installed components
    #[arg(long, env = "TOOLCELL_DIR", default_value = "tools", hide_env_values = true)]
    pub(super) dir: PathBuf,
}
