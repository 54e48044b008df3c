//! The commands: their arguments, their wiring, and what a person reads.

mod add;
mod args;
mod call;
mod client;
mod connect;
mod host;
mod inspect;
mod list;
mod lock;
mod log;
mod new;
mod notices;
mod remove;
mod serve;
mod show;
mod source;
mod terminal;
mod trimmer;
mod user;

use crate::config::{Config, Limits};
use anyhow::Result;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

/// A command line that clap accepts and that still makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// A failure that the command has reported in its own way.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
struct Reported;

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let log = match &command {
        Command::Serve(serve) => log::start(serve.log_format, serve.log_level),
        Command::Compile(_) => log::Log::default(),
        _ => log::start_for_person(),
    };
    let error = run(command).err();
    if let Some(error) = error.as_ref().filter(|error| !error.is::<Reported>() && !terminal::is_closed_pipe(error)) {
        tracing::error!("{}", crate::text::line(&format!("{error:#}"), 4000));
    }
    log.flush();
    error.map_or(ExitCode::SUCCESS, |error| if error.is::<Usage>() { 2.into() } else { ExitCode::FAILURE })
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(args) => serve::run(*args),
        Command::List(args) => list::run(args),
        Command::Call(args) => call::run(args),
        Command::Inspect(args) => host::run_alone(inspect::run(args)),
        Command::New(args) => new::run(&args),
        Command::Add(args) => host::run_alone(add::run(args)),
        Command::Remove(args) => remove::run(&args),
        Command::Lock(args) => host::run_alone(lock::run(args)),
        Command::Connect(args) => connect::run(&args),
        Command::Schema => terminal::print_json(&Config::json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "toolcell", &mut script);
            terminal::print(String::from_utf8_lossy(&script).trim_end())
        }
        Command::Compile(limits) => crate::catalog::child::run(Limits::default().with(&limits)),
    }
}
