//! `toolcell build`.

use crate::project::{self, Source};
use crate::terminal::{self, BAD, BOLD};
use crate::wiring;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use toolcell_server::config::replace_file;

const POLL: Duration = Duration::from_millis(30);
/// In a large project, the pause between two looks is this many times as long as one look takes.
const PAUSE_PER_LOOK: u32 = 20;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell build weather.py     Build one file into tools/weather.wasm
  toolcell build --watch        Build the project in this folder, and again after each change")]
pub(crate) struct Args {
    /// A project's folder, or a .py or .ts file
    #[arg(default_value = ".")]
    source: PathBuf,
    /// The .wasm file to write, or the folder for it
    #[arg(long, short, value_name = "FILE", default_value = "tools")]
    output: PathBuf,
    /// Build again after each change. A build that fails leaves the last good one in place
    #[arg(long)]
    watch: bool,
    /// First replace the project's copy of the SDK by this toolcell's
    #[arg(long)]
    update_sdk: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let source = Source::at(&args.source)?;
    if args.update_sdk {
        terminal::say(format_args!("Updated {}", project::update_sdk(&source)?.display()));
    }
    let is_file = args.output.extension().is_some() && !args.output.is_dir();
    let output = if is_file { args.output.clone() } else { args.output.join(format!("{}.wasm", source.name)) };
    if !args.watch {
        return build(&source, &output, false);
    }
    loop {
        let stamps = source.stamps();
        if let Err(error) = build(&source, &output, true) {
            terminal::say(format_args!("{BAD}error:{BAD:#} {error:#}"));
        }
        terminal::say("Waiting for a change");
        let mut look_began = Instant::now();
        while source.stamps() == stamps {
            std::thread::sleep(POLL.max(look_began.elapsed() * PAUSE_PER_LOOK));
            look_began = Instant::now();
        }
    }
}

fn build(source: &Source, output: &Path, is_watching: bool) -> Result<()> {
    let component = project::build(source)?;
    // An SDK's runtime is compiled only once. Any other edit is served sooner from the server's own quick compile.
    if !is_watching || toolcell_server::review::is_of_sdk(&component) {
        wiring::run_alone(project::try_out(&component, output))?;
    }
    let cannot_write = || format!("cannot write {}", output.display());
    output.parent().map(std::fs::create_dir_all).transpose().with_context(cannot_write)?;
    replace_file(output, &component).with_context(cannot_write)?;
    terminal::print(format_args!("Built {BOLD}{}{BOLD:#}", output.display()))
}
