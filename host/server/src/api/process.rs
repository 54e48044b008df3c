//! What toolcell needs of the process that it is embedded in.

use crate::catalog::optimiser;
use crate::schema;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use toolcell_cell::child::{self, Role};

/// A program that started itself as a child without this would run its own `main` again, and again.
static CAN_BE_A_CHILD: AtomicBool = AtomicBool::new(false);

/// Lets this program serve as toolcell's workers, compiler and schema checker.
///
/// Call it first in `main`, before a runtime or any other thread has started. A server starts its children by running
/// this program again. In such a child the function never returns, and otherwise it returns at once.
pub fn run_child_if_asked() {
    let ended = match Role::of_this_process() {
        None => return CAN_BE_A_CHILD.store(true, Relaxed),
        Some(Role::Compiler) => child::compiler::main(schema::vet),
        Some(Role::Checker) => schema::run_checker(),
        Some(Role::Optimiser) => path_of_this_program().and_then(optimiser::main),
        #[cfg(target_os = "linux")]
        Some(Role::Worker) => child::worker::main(),
        #[cfg(not(target_os = "linux"))]
        Some(Role::Worker) => Err(anyhow::anyhow!("only Linux has workers")),
    };
    std::process::exit(ended.is_err().into())
}

/// An optional hook for `tokio::runtime::Builder::on_thread_park`.
///
/// In `shared` mode it has an idle thread make the instance for the next call, which about halves a lone call's latency.
pub fn on_thread_park() {
    toolcell_cell::prepare_next_instance();
    toolcell_core::idle::run_idle_hook();
}

pub(crate) fn this_program() -> Result<PathBuf> {
    ensure!(
        CAN_BE_A_CHILD.load(Relaxed),
        "toolcell cannot start its child processes; call `run_child_if_asked` first in `main`, or set `child_program`"
    );
    path_of_this_program()
}

fn path_of_this_program() -> Result<PathBuf> {
    // This link still leads to the running program after an upgrade has replaced its file.
    let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| cfg!(target_os = "linux") && link.is_symlink());
    Ok(link.map_or_else(std::env::current_exe, Ok)?)
}
