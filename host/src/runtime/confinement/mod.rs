//! The second wall: what a child process does to itself before it touches anything of a guest's.
//!
//! It comes in two steps. [`restrict_files`] must come before any thread starts, as Landlock binds only the thread that
//! asks and its descendants. [`restrict_system_calls`] binds all threads, and comes once the runtimes have been built.

#[cfg(all(target_os = "linux", debug_assertions))]
pub(crate) mod escape;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod system_calls;

use anyhow::Result;
use std::fs::File;
use std::sync::LazyLock;

/// Only a debug build knows this failpoint, under which a test shows that an escape would work without the wall.
const WALL_OFF: &str = "escape-unconfined";

/// All that a confined process may open.
#[derive(Default)]
pub struct Reachable<'a> {
    pub readable: Vec<&'a File>,
    pub writable: Vec<&'a File>,
}

/// What this machine lacks for the whole wall, as the end of a sentence.
pub fn lacking() -> Option<&'static str> {
    #[cfg(target_os = "linux")]
    static LACKING: LazyLock<Option<&str>> = LazyLock::new(|| files::lacking().or_else(system_calls::lacking));
    #[cfg(not(target_os = "linux"))]
    static LACKING: LazyLock<Option<&str>> = LazyLock::new(|| Some("only Linux has Landlock and seccomp"));
    *LACKING
}

pub fn is_turned_off(failpoint: Option<&str>) -> bool {
    cfg!(debug_assertions) && failpoint == Some(WALL_OFF)
}

/// Closes whatever the host's own parent has left open. This must come before the process opens anything.
pub fn close_inherited_descriptors() -> Result<()> {
    #[cfg(target_os = "linux")]
    files::close_inherited()?;
    Ok(())
}

/// Applies as much as the kernel has, which is all of it unless [`lacking`] says otherwise.
pub fn restrict_files(_reachable: &Reachable) -> Result<()> {
    // The answers can be found only while files can be opened.
    super::system::cores();
    wasmtime::PoolingAllocationConfig::is_pagemap_scan_available();
    #[cfg(target_os = "linux")]
    {
        // When the machine runs out of memory, the kernel is to end a child and not the host. Some containers forbid this.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        files::restrict(_reachable)?;
        drop_capabilities()?;
    }
    Ok(())
}

/// A child of root could otherwise pass its resource limits. It still passes the modes of files, so that a granted
/// folder is the same in both modes.
#[cfg(target_os = "linux")]
fn drop_capabilities() -> std::io::Result<()> {
    use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
    let kept = capabilities(None)?.effective & CapabilitySet::DAC_OVERRIDE;
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?)
}

/// Does nothing on a kernel without seccomp.
pub fn restrict_system_calls(_reachable: &Reachable) -> Result<()> {
    #[cfg(target_os = "linux")]
    if system_calls::lacking().is_none() {
        system_calls::restrict(!_reachable.writable.is_empty())?;
    }
    Ok(())
}
