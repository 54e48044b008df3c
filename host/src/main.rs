//! The `toolcell` command: its arguments, its wiring, and what a person reads.

mod args;
mod client;
mod client_config;
mod client_setup;
mod commands;
mod error;
mod grants;
mod host_variables;
mod limit_flags;
mod log;
mod package_runner;
mod pin_changes;
mod project;
mod record;
mod report;
mod server_review;
mod sharing;
mod show;
mod signals;
mod terminal;
mod text_file;
mod toml_edits;
mod trimmer;
mod wiring;

use clap::Parser;
use commands::{Cli, Command};
use error::{Reported, UsageError};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    toolcell_server::set_idle_hook(trimmer::trim_soon);
    toolcell_server::run_child_if_asked();
    let command = Cli::parse().command;
    let mut spool = None;
    match &command {
        Command::Serve(serve) => spool = Some(log::start_for_server(serve.log_format, serve.log_level)),
        _ => log::start_for_person(),
    }
    let error = commands::run(command).err();
    if let Some(error) = error.as_ref().filter(|error| !error.is::<Reported>() && !terminal::is_closed_pipe(error)) {
        tracing::error!("{}", toolcell_core::text::line(&format!("{error:#}"), 4000));
    }
    if let Some(spool) = spool {
        spool.flush();
    }
    error.map_or(ExitCode::SUCCESS, |error| if error.is::<UsageError>() { 2.into() } else { ExitCode::FAILURE })
}
