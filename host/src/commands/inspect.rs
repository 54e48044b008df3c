//! `toolcell inspect`.

use crate::args::Settings;
use crate::report::Report;
use crate::{server_review, terminal};
use anyhow::{Context, Result};
use std::path::PathBuf;
use toolcell_core::ComponentName;
use toolcell_server::config::Inputs;
use toolcell_server::review::{Kind, Reviewer, shown};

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
    let name = ComponentName::of_file(&args.file);
    let mut build =
        builder.build(&args.file, config.settings(&name)).await.with_context(|| format!("{shown} cannot be served"))?;
    drop(progress);
    if build.description.kind == Kind::Server {
        let without_grants = Inputs { limits_only: true, ..args.settings.inputs(&[]) };
        if let Err(why) = server_review::list(&builder, &mut build, &name, without_grants).await? {
            build.description.notes.push(format!("it does not list its tools without its settings: {why}"));
        }
    }
    let report = Report::of(&build, &config);
    if args.json { terminal::print_json(&report) } else { terminal::print(report) }
}
