//! The commands: their arguments, their wiring, and what a person reads.

mod args;
mod client;
mod commands;
mod error;
mod grants;
mod log;
mod pin_changes;
mod report;
mod sharing;
mod show;
mod signals;
mod terminal;
mod wiring;

use clap::Parser;
use commands::{Cli, Command};
use error::{Reported, UsageError};
use std::process::ExitCode;

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let mut spool = None;
    match &command {
        Command::Serve(serve) => spool = Some(log::start_for_server(serve.log_format, serve.log_level)),
        Command::Compile(_) | Command::Work(_) | Command::CheckSchema => {}
        _ => log::start_for_person(),
    }
    let error = commands::run(command).err();
    if let Some(error) = error.as_ref().filter(|error| !error.is::<Reported>() && !terminal::is_closed_pipe(error)) {
        tracing::error!("{}", crate::text::line(&format!("{error:#}"), 4000));
    }
    if let Some(spool) = spool {
        spool.flush();
    }
    error.map_or(ExitCode::SUCCESS, |error| if error.is::<UsageError>() { 2.into() } else { ExitCode::FAILURE })
}
