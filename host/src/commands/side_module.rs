//! `toolcell side-module`, which only the Python builder runs.

use crate::project::side_module::{from_emscripten, without_throwing_functions};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    change: Change,
    input: PathBuf,
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Change {
    FromEmscripten,
    WithoutThrowingFunctions,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let change = match args.change {
        Change::FromEmscripten => from_emscripten,
        Change::WithoutThrowingFunctions => without_throwing_functions,
    };
    Ok(fs::write(&args.output, change(&fs::read(&args.input)?)?)?)
}
