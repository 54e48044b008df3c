//! Both ends of a child process that is toolcell's own binary.
//!
//! Work that a stranger's bytes drive, and that can be neither interrupted nor bounded from inside a process, runs in
//! such a child. The host can then end it at any moment, and the kernel limits its memory.

use std::path::Path;
use std::process::Stdio;
use tokio::process::Command;

const PARENT_VARIABLE: &str = "TOOLCELL_PARENT";

/// Runs a hidden subcommand of `program` that calls [`attach`], with pipes for stdin and stdout.
pub fn command(program: &Path, subcommand: &str) -> Command {
    let mut command = without_environment(program, subcommand);
    command.env(PARENT_VARIABLE, std::process::id().to_string());
    // Left alone the allocator reserves a gibibyte at once, which a `MemoryLimit` would not count.
    command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

/// The child is killed when it is dropped.
pub fn without_environment(program: &Path, subcommand: &str) -> Command {
    let mut command = Command::new(program);
    command.arg(subcommand);
    // The environment holds secrets. Windows cannot start a program without this one variable.
    command.env_clear().envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    // Ctrl-C is for the server, which then ends the child itself.
    #[cfg(unix)]
    command.process_group(0);
    command
}

/// The first thing that a child does: it ties its life to its parent's, and makes way for the parent's requests.
pub fn attach() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    {
        die_with_parent()?;
        // A parent that died before the line above sends no signal.
        let parent = rustix::process::Pid::as_raw(rustix::process::getppid()).to_string();
        anyhow::ensure!(std::env::var(PARENT_VARIABLE) == Ok(parent), "the server that started this process is gone");
    }
    super::scheduling::mark_as_long_running();
    Ok(())
}

/// The kernel takes the parent to be the thread that started this process, so that must be one which lasts.
#[cfg(target_os = "linux")]
pub fn die_with_parent() -> std::io::Result<()> {
    use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};
    set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?)
}

/// A bound on what this process allocates from now on. Only Linux enforces it.
pub struct MemoryLimit {
    /// The kernel counts writable pages whether they are used or not, so what is mapped already comes on top.
    mapped: usize,
}

impl MemoryLimit {
    pub fn from_now_on() -> Self {
        Self { mapped: super::system::memory_status("VmData").unwrap_or(0) }
    }

    pub fn set(&self, bytes: usize) -> std::io::Result<()> {
        let _limit = self.mapped.saturating_add(bytes) as u64;
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
            let maximum = getrlimit(Resource::Data).maximum;
            setrlimit(Resource::Data, Rlimit { current: Some(_limit.min(maximum.unwrap_or(u64::MAX))), maximum })?;
        }
        Ok(())
    }
}
