//! The worker process: it confines itself, loads its code, and then runs calls until the server is gone.

mod link;
#[cfg(debug_assertions)]
mod mischief;
mod serve;

use super::confinement::Wall;
use super::frames::{Setup, Started};
use super::parent::Parent;
use super::role::Role;
use crate::executor::LocalExecutor;
use crate::file::Code;
use crate::instance::tear_down_last_instance;
use crate::kinds::GuestHost;
use anyhow::Result;
use serve::Calls;
use std::sync::Arc;
use tokio::runtime::Runtime;
use toolcell_core::json::AsJson;
use toolcell_core::lane::SlowLane;
use toolcell_core::{ComponentName, Supervisor, Totals};

pub fn main() -> Result<()> {
    let Parent { runtime, mut sender, mut receiver, wall } = Parent::attach(Role::Worker)?;
    let AsJson(setup) = runtime.block_on(receiver.receive(usize::MAX))?;
    let started = start(setup, wall);
    let said: Started = started.as_ref().map(drop).map_err(|error| format!("{error:#}"));
    runtime.block_on(sender.send(&said))?;
    let (calls, _slow_runtime) = started?;
    runtime.block_on(calls.serve(sender, receiver));
    // Nobody is left to wait for what still runs.
    std::process::exit(0)
}

fn start(setup: Setup, wall: Wall) -> Result<(Arc<Calls>, Runtime)> {
    let limits = &setup.settings.limits;
    let host = GuestHost::new(setup.engine, limits, &Supervisor::default())?;
    let (slow_lane, slow_runtime) = SlowLane::start(tear_down_last_instance)?;
    wall.restrict_system_calls()?;
    #[expect(unsafe_code, reason = "Wasmtime cannot check native code")]
    // SAFETY: the file has no name, and nobody has it open to write. If the compiler was taken over and wrote an
    // attacker's code, that runs here, which is what the wall is for.
    let code = unsafe { Code::map_file(host.engine(), "/proc/self/fd/1".as_ref()) }?;
    wall.forbid_paths()?;
    let executor = LocalExecutor::new(&host, &code, &setup.description)?;
    let policy = Totals::new(limits).policy(ComponentName::from_key(&setup.name), setup.settings);
    Ok((Calls::new(executor, policy, slow_lane, wall.failpoint), slow_runtime))
}
