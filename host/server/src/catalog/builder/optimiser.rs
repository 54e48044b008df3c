//! The process that finishes compiling after a short-lived program, such as `toolcell call`, has ended.

use super::{Build, Builder, FirstTier};
use crate::catalog::shown;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use toolcell_cell::child::Role;
use toolcell_core::{Digest, Limits, Supervisor};

#[derive(Serialize, Deserialize)]
struct Job {
    path: PathBuf,
    limits: Limits,
    /// If the file cannot be compiled, the cache keeps the reason under this key, so that not every call tries again.
    failure_key: Digest,
}

/// Starts the process, if any of these builds is still on baseline code.
pub(crate) fn start<'a>(builder: &Builder, builds: impl Iterator<Item = (&'a Build, &'a Limits)>) -> Result<()> {
    let (Some(cache), mut jobs) = (&builder.cache, Vec::new()) else { return Ok(()) };
    for (build, limits) in builds.filter(|(build, _)| build.is_on_baseline()) {
        let attempt = (&build.code.digest, limits.compile_timeout, limits.compile_memory, limits.max_cache);
        let failure_key = Digest::of(format!("failure of {attempt:?}").as_bytes());
        match cache.recent::<String>(&failure_key) {
            Some(why) => tracing::warn!("{} keeps its slower, unoptimised code: {why}", shown(&build.path)),
            None => jobs.push(Job { path: build.path.clone(), limits: limits.clone(), failure_key }),
        }
    }
    if jobs.is_empty() { Ok(()) } else { spawn(&builder.launcher.program, &jobs) }
}

/// The process has none of this one's streams, so nobody who reads those to their end waits for it.
fn spawn(program: &Path, jobs: &[Job]) -> Result<()> {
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
    jobs.iter().try_for_each(|job| runtime.block_on(compile(&program, job)))
}

async fn compile(program: &Path, Job { path, limits, failure_key }: &Job) -> Result<()> {
    // Calls in a row each start such a process, and only one of them is to compile a file.
    let is_ours = |file: &File| !matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    let Some(_locked) = File::open(path).ok().filter(is_ours) else { return Ok(()) };
    let builder = Builder::new(program.to_owned(), limits, &Supervisor::default())?;
    let cache = builder.cache.as_ref().context("there is no cache")?;
    let why = match builder.build(path, limits, FirstTier::Optimised).await {
        Ok(build) if cache.description(&build.code.digest).is_some() => return Ok(()),
        Ok(_) => "the cache has no room for it; raise `max-cache`".to_owned(),
        Err(error) => format!("{error:#}"),
    };
    cache.store_recent(failure_key, &why)
}
