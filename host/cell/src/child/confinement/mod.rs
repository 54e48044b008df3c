//! The second wall: what a child process does to itself before it touches anything of a guest's.
//!
//! A confined child can compute, and talk to the server. It can open no file, since the server does that for it.

#[cfg(all(target_os = "linux", debug_assertions))]
pub(super) mod escape;
#[cfg(target_os = "linux")]
mod landlock_rules;
#[cfg(target_os = "linux")]
mod privileges;
#[cfg(target_os = "linux")]
mod system_calls;

use super::role::Role;
use anyhow::Result;
use std::sync::LazyLock;

/// Only a debug build knows this failpoint, under which a test shows that an escape would work without the wall.
const WALL_OFF: &str = "escape-unconfined";

/// What this machine lacks for the whole wall, as the end of a sentence.
pub fn lacking() -> Option<&'static str> {
    #[cfg(target_os = "linux")]
    static LACKING: LazyLock<Option<&str>> = LazyLock::new(|| landlock_rules::lacking().or_else(system_calls::lacking));
    #[cfg(not(target_os = "linux"))]
    static LACKING: LazyLock<Option<&str>> = LazyLock::new(|| Some("only Linux has Landlock and seccomp"));
    *LACKING
}

/// The wall goes up in steps. Each applies as much as the kernel has, which is all unless [`lacking`] says otherwise.
pub struct Wall {
    role: Role,
    /// What a test has asked this child to do wrong. A release build has none.
    pub(super) failpoint: Option<String>,
}

impl Wall {
    /// This must come before any thread starts, as Landlock binds only the thread that asks and its descendants.
    pub(super) fn shut_off_files(role: Role, failpoint: Option<String>) -> Result<Self> {
        let wall = Self { role, failpoint: failpoint.filter(|_| cfg!(debug_assertions)) };
        // The answers can be found only while files can be opened.
        toolcell_core::system::cores();
        wasmtime::PoolingAllocationConfig::is_pagemap_scan_available();
        let is_whole = lacking().is_none();
        anyhow::ensure!(is_whole || wall.role != Role::Worker, "the kernel no longer has what confines it");
        #[cfg(target_os = "linux")]
        if wall.is_on() {
            // When the machine runs out of memory, the kernel is to end a child and not the server. Some containers
            // forbid this.
            let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
            // A worker maps its code from its stdout. The others start their limit on memory from a figure in `status`.
            landlock_rules::restrict(if role == Role::Worker { "/proc/self/fd/1" } else { "/proc/self/status" })?;
            privileges::drop_all()?;
        }
        Ok(wall)
    }

    /// Binds all threads. It comes once the runtimes have been built, as no new one can be built after it.
    pub fn restrict_system_calls(&self) -> Result<()> {
        #[cfg(target_os = "linux")]
        if self.is_on() && system_calls::lacking().is_none() {
            system_calls::restrict(self.role)?;
        }
        Ok(())
    }

    /// A worker needs a path until it has mapped its code. Landlock would still let it learn which paths exist.
    #[cfg(target_os = "linux")]
    pub(super) fn forbid_paths(&self) -> Result<()> {
        if self.is_on() { system_calls::forbid_paths() } else { Ok(()) }
    }

    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a wall"))]
    fn is_on(&self) -> bool {
        self.failpoint.as_deref() != Some(WALL_OFF)
    }
}
