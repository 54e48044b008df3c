//! `toolcell side-module`, which only the Python builder runs.

use crate::project::side_module::{from_emscripten, with_arities, without_throwing_functions};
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
    WithArities,
    WithoutThrowingFunctions,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let change = match args.change {
        Change::FromEmscripten => from_emscripten,
        Change::WithArities => with_arities,
        Change::WithoutThrowingFunctions => without_throwing_functions,
    };
    Ok(fs::write(&args.output, change(&fs::read(&args.input)?)?)?)
}
