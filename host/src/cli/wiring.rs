//! Puts the layers together.

use crate::catalog::{Builder, Catalog};
use crate::config::Config;
use crate::guest::schema::CheckerPool;
use crate::guest::{self, GuestHost};
use crate::invoke::{AuditLog, Invoker};
use crate::mcp::Server;
use crate::runtime::lane::SlowLane;
use crate::runtime::{Supervisor, trimmer};
use crate::sandbox::{Sandbox, sweep_scratch_folders};
use crate::telemetry::Export;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime;

const AUDIT_PATIENCE: Duration = Duration::from_secs(5);
/// A runtime has this long to drop its tasks. A thread may be stuck in a read of stdin or of a stalled mount.
const TEARDOWN: Duration = Duration::from_millis(250);

/// Runs `front` with a server whose files are still loading, and then takes the server down.
pub(super) fn with_server<T>(config: Config, front: impl AsyncFnOnce(Arc<Server>) -> Result<T>) -> Result<T> {
    let supervisor = Supervisor::default();
    let sweep = std::thread::Builder::new().spawn(sweep_scratch_folders)?;
    let _export = Export::start(&config.outbound);
    let limits = config.limits.clone();
    let audit = config.audit.as_ref().map(|audit| AuditLog::open(audit, &limits, &supervisor)).transpose()?;
    let keeps_metrics = config.listener.is_some();
    let signing_key = config.listener.as_ref().and_then(|(http, _)| http.signing_key.clone());
    let builder = builder(&config, &supervisor)?;
    let host = builder.host.clone();
    let catalog = Catalog::start(config, builder, &supervisor)?;

    let trim_soon = trimmer::start(&supervisor)?;
    let (slow_lane, slow_runtime) = SlowLane::start({
        let trim_soon = trim_soon.clone();
        move || {
            guest::tear_down_finished();
            trim_soon();
        }
    })?;
    let mut fast_lane = runtime::Builder::new_multi_thread();
    fast_lane.on_thread_park(move || {
        guest::prepare_next(&host.sandbox);
        trim_soon();
    });
    let start = || {
        let invoker = Invoker::new(catalog.clone(), &limits, keeps_metrics, audit.clone());
        Server::start(catalog, invoker, limits, signing_key, slow_lane, supervisor.clone())
    };
    let result = run(&mut fast_lane, async { front(start()).await });

    supervisor.stop();
    slow_runtime.shutdown_timeout(TEARDOWN);
    // This comes after the runtimes, so that the calls which they cut off have their records too.
    if let Some(audit) = audit {
        let flushed = async { Ok(tokio::time::timeout(AUDIT_PATIENCE, audit.flush()).await?) };
        run_alone(flushed).context("the last records could not be written to the audit file")?;
    }
    ensure!(sweep.join().is_ok() && !supervisor.has_failed(), "stopped, because a background task died");
    result
}

pub(super) fn builder(config: &Config, supervisor: &Supervisor) -> Result<Builder> {
    // This link still leads to the running program after an upgrade has replaced its file.
    let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| cfg!(target_os = "linux") && link.is_symlink());
    let program = link.map_or_else(std::env::current_exe, Ok)?;
    let sandbox = Sandbox::new(&config.limits, config.store.clone(), supervisor)?;
    sandbox.follow(config);
    let host = GuestHost::new(sandbox, CheckerPool::new(program.clone(), supervisor.clone()))?;
    Ok(Builder::new(host, program, &config.limits))
}

pub(super) fn run_alone<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    run(&mut runtime::Builder::new_current_thread(), work)
}

fn run<T>(builder: &mut runtime::Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(TEARDOWN);
    result
}
