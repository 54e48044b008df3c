//! The process that finishes compiling after a short-lived program, such as `toolcell call`, has ended.

use super::{Builder, FirstTier};
use anyhow::{Context, Result};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use toolcell_cell::child::Role;
use toolcell_core::{Limits, Supervisor};

/// A file, and the limits that it is compiled under.
pub(crate) type Job = (PathBuf, Limits);

/// The process has none of this one's streams, so nobody who reads those to their end waits for it.
pub(crate) fn start(program: &Path, jobs: &[Job]) -> Result<()> {
    let mut command = Command::new(program);
    command.args(Role::Optimiser.arguments()).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // It needs no secret, but it must find the same cache.
    let kept = ["HOME", "XDG_CACHE_HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(kept);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    toolcell_cell::child::keep_descriptors_from_children();
    let mut process = command.spawn()?;
    serde_json::to_writer(io::BufWriter::new(process.stdin.take().context("it has no input")?), jobs)?;
    // A program that lives on must not be left with a zombie.
    std::thread::Builder::new().spawn(move || process.wait())?;
    Ok(())
}

pub(crate) fn main(program: PathBuf) -> Result<()> {
    let jobs: Vec<Job> = serde_json::from_reader(io::stdin().lock())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for (path, limits) in jobs {
        // Calls in a row each start such a process, and only one of them is to compile a file.
        let Some(_locked) = File::open(&path).ok().filter(|file| file.try_lock().is_ok()) else { continue };
        let compile = async {
            Builder::new(program.clone(), &limits, &Supervisor::default())?
                .build(&path, &limits, FirstTier::Optimised)
                .await
        };
        // A file that fails goes on being served from its baseline code.
        let _ = runtime.block_on(compile);
    }
    Ok(())
}
