//! A child's end: the first thing that every child does.

use super::channel::{self, Receiver, Sender};
use super::confinement::Wall;
use super::role::Role;
use crate::instance::prepare_next_instance;
use anyhow::Result;
use tokio::runtime::Runtime;
use toolcell_core::{idle, scheduling};

/// The server, as a child sees it.
pub struct Parent {
    pub runtime: Runtime,
    pub sender: Sender,
    pub receiver: Receiver,
    /// The child raises the rest of it as soon as it has made what it needs.
    pub wall: Wall,
}

impl Parent {
    /// Ties this process's life to the server's, and shuts it off from all files. No other thread may have started.
    pub fn attach(role: Role) -> Result<Self> {
        #[cfg(target_os = "linux")]
        die_with_parent()?;
        if role != Role::Worker {
            scheduling::mark_as_long_running();
        }
        let wall = Wall::shut_off_files(role, std::env::args().nth(4))?;
        let when_idle = || {
            prepare_next_instance();
            idle::run_idle_hook();
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().on_thread_park(when_idle).build()?;
        let (sender, receiver) = runtime.block_on(async { connect() })?;
        Ok(Self { runtime, sender, receiver, wall })
    }
}

#[cfg(unix)]
fn connect() -> std::io::Result<(Sender, Receiver)> {
    use std::os::fd::AsFd;
    let socket = std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let (input, output) = tokio::net::UnixStream::from_std(socket)?.into_split();
    Ok(channel::open(input, output))
}

#[cfg(not(unix))]
fn connect() -> std::io::Result<(Sender, Receiver)> {
    Ok(channel::open(tokio::io::stdin(), tokio::io::stdout()))
}

#[cfg(target_os = "linux")]
fn die_with_parent() -> Result<()> {
    use rustix::process::{Pid, Signal, getppid, set_parent_process_death_signal};
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // A server that died before the line above sends no signal.
    let is_alive = std::env::args().nth(3) == Some(Pid::as_raw(getppid()).to_string());
    anyhow::ensure!(is_alive, "the server that started this process is gone");
    Ok(())
}

/// A bound on what this process allocates from now on. Only Linux enforces it.
pub struct MemoryLimit {
    /// The kernel counts writable pages whether they are used or not, so what is mapped already comes on top.
    mapped: usize,
}

impl MemoryLimit {
    pub fn from_now_on() -> Self {
        Self { mapped: toolcell_core::system::memory_status("VmData").unwrap_or(0) }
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
