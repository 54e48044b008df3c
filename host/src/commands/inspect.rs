//! `toolcell inspect`.

use crate::args::Settings;
use crate::report::Report;
use crate::terminal;
use anyhow::{Context, Result};
use std::path::PathBuf;
use toolcell_core::ComponentName;
use toolcell_server::review::{Reviewer, shown};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolcell inspect tools/weather.wasm --config toolcell.toml")]
pub(crate) struct Args {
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
    let (builder, shown) = (Reviewer::new(&config.limits)?, shown(&args.file));
    let progress = terminal::progress(format!("Compiling {shown}"), None);
    let limits = config.settings(&ComponentName::of_file(&args.file)).limits();
    let build = builder.build(&args.file, limits).await.with_context(|| format!("{shown} cannot be served"))?;
    drop(progress);
    let report = Report::of(&build, &config);
    if args.json { terminal::print_json(&report) } else { terminal::print(report) }
}
