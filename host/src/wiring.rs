//! The runtimes that commands run on.

use anyhow::Result;
use std::time::Duration;
use tokio::runtime;
use toolcell_core::{Isolation, system};
use toolcell_server::Server;
use toolcell_server::config::Config;

/// A runtime has this long to drop its tasks. A thread may be stuck in a read of stdin or of a stalled mount.
const TEARDOWN: Duration = Duration::from_millis(250);

/// Runs `front` with a server whose files are still loading, and then takes the server down.
pub(crate) fn with_server<T>(config: Config, front: impl AsyncFnOnce(&Server) -> Result<T>) -> Result<T> {
    let mut fast_lane = runtime::Builder::new_multi_thread();
    if config.limits.isolation == Isolation::Process {
        // Guests run in workers, which need cores of their own. A spare thread here would only be woken in vain, which
        // costs a lone call a tenth of its time, and as much of the rate over HTTP.
        fast_lane.worker_threads(if config.listener.is_some() { (system::cores() - 1).max(1) } else { 1 });
    }
    let (server, result) = run(fast_lane.on_thread_park(toolcell_server::on_thread_park), async {
        let server = Server::from_config(config)?;
        let result = front(&server).await;
        Ok((server, result))
    })?;
    // This comes after the runtime has ended, so that the calls which that has cut off have their records too.
    run_alone(server.shut_down())?;
    result
}

pub(crate) fn run_alone<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    run(&mut runtime::Builder::new_current_thread(), work)
}

fn run<T>(builder: &mut runtime::Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(TEARDOWN);
    result
}
