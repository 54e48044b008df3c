//! `toolcell inspect`.

use crate::catalog::shown;
use crate::cli::args::Settings;
use crate::cli::report::Report;
use crate::cli::{terminal, wiring};
use crate::config::ComponentName;
use crate::runtime::Supervisor;
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolcell inspect tools/weather.wasm --config toolcell.toml")]
pub(in crate::cli) struct Args {
    /// A .wasm file
    file: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: Settings,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let config = args.settings.load(std::slice::from_ref(&args.file))?;
    let (builder, shown) = (wiring::builder(&config, &Supervisor::default())?, shown(&args.file));
    let progress = terminal::progress(format!("Compiling {shown}"), None);
    let limits = &config.settings(&ComponentName::of_file(&args.file)).limits;
    let build = builder.build(&args.file, limits).await.with_context(|| format!("{shown} cannot be served"))?;
    drop(progress);
    let report = Report::of(&build, &config);
    if args.json { terminal::print_json(&report) } else { terminal::print(report) }
}
