//! The command line. Each command has a file, with its own arguments in it.

mod add;
mod build;
mod call;
mod connect;
mod grant;
mod import;
mod inspect;
mod list;
mod lock;
mod logs;
mod new;
mod push;
mod remove;
mod revoke;
mod serve;
mod side_module;
mod update;

use super::{terminal, wiring};
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use toolcell_server::config::Config;

/// An MCP server whose tools run as sandboxed WebAssembly components.
#[derive(Parser)]
#[command(
    name = "toolcell",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  toolcell new greeter --lang rust           Start a tool of your own
  toolcell build greeter                     Build it into ./tools
  toolcell add npm:tavily-mcp                Install a published server into ./tools
  toolcell call tools greet '{\"name\":\"Ada\"}'  Try it
  toolcell serve tools                       Serve the folder over stdio
  toolcell connect cursor tools --write      Tell a client how to start that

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
    /// Build a project, or one .py or .ts file, into a component
    Build(build::Args),
    /// Install a server from npm or PyPI, or a component from a path, an https URL or an OCI registry
    Add(add::Args),
    /// Add the servers that an MCP client's config starts with npx or uvx
    Import(import::Args),
    /// Fetch newer versions from the sources in the lock file, and review them
    Update(update::Args),
    /// Publish a component to an OCI registry
    Push(push::Args),
    /// Give a component an origin, a folder, a variable, or what it asks for
    Grant(grant::Args),
    /// Take a grant back
    Revoke(revoke::Args),
    /// Show the latest calls, with what they reached, wrote and were denied
    Logs(logs::Args),
    /// Remove an installed component
    Remove(remove::Args),
    /// Review components, and pin them in the config's lock file
    Lock(lock::Args),
    /// Make an MCP client start toolcell
    Connect(connect::Args),
    /// Print the JSON Schema of toolcell.toml, for editors
    Schema,
    /// Print a script that completes toolcell's commands in a shell
    #[command(after_help = "Example:\n  source <(toolcell completions bash)")]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    SideModule(side_module::Args),
}

pub(super) fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(args) => serve::run(*args),
        Command::List(args) => list::run(args),
        Command::Call(args) => call::run(args),
        Command::Inspect(args) => wiring::run_alone(inspect::run(args)),
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::run(&args),
        Command::Add(args) => wiring::run_alone(add::run(args)),
        Command::Import(args) => wiring::run_alone(import::run(args)),
        Command::Update(args) => wiring::run_alone(update::run(args)),
        Command::Push(args) => wiring::run_alone(push::run(args)),
        Command::Grant(args) => wiring::run_alone(grant::run(args)),
        Command::Revoke(args) => revoke::run(&args),
        Command::Logs(args) => logs::run(&args),
        Command::Remove(args) => remove::run(&args),
        Command::Lock(args) => wiring::run_alone(lock::run(args)),
        Command::Connect(args) => connect::run(&args),
        Command::SideModule(args) => side_module::run(&args),
        Command::Schema => terminal::print_json(&Config::json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "toolcell", &mut script);
            terminal::print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}
