//! Puts the layers together.

use crate::catalog::{Builder, Catalog};
use crate::config::Config;
use crate::guest::Runtime;
use crate::lane::Lane;
use crate::mcp::{Audit, Extras, Server};
use crate::sandbox::{self, Sandbox};
use crate::supervisor::Supervisor;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime;

const AUDIT_PATIENCE: Duration = Duration::from_secs(5);
/// How long a runtime has to drop its tasks. A thread may be stuck in a read of stdin or of a stalled mount.
const TEARDOWN: Duration = Duration::from_millis(250);

/// Runs `front` with a server whose files are still loading, and then takes the server down.
pub(super) fn with_server<T>(config: Config, front: impl AsyncFnOnce(Arc<Server>) -> Result<T>) -> Result<T> {
    let (supervisor, limits) = (Supervisor::default(), config.limits.clone());
    let audit = config.audit.as_ref().map(|audit| Audit::open(audit, &limits, &supervisor)).transpose()?;
    let http = config.listener.as_ref().map(|(http, _)| http);
    let signing_key = http.and_then(|http| http.signing_key.clone());
    let extras = Extras { signing_key, metrics: http.is_some(), audit: audit.clone() };
    let builder = builder(&config, &supervisor)?;
    let catalog = Catalog::start(config, builder, &supervisor)?;
    let trim_soon = super::trimmer::start(&supervisor)?;
    let when_idle = move || {
        sandbox::tidy_up();
        trim_soon();
    };
    let (lane, slow) = Lane::start(when_idle.clone())?;
    let serving = async { front(Server::start(catalog, limits, lane, supervisor.clone(), extras)).await };
    let result = run(runtime::Builder::new_multi_thread().on_thread_park(when_idle), serving);

    supervisor.stop();
    slow.shutdown_timeout(TEARDOWN);
    // After the runtimes, so that the calls which they cut off have their records too.
    if let Some(audit) = audit {
        let flushed = async { Ok(tokio::time::timeout(AUDIT_PATIENCE, audit.flush()).await?) };
        run_alone(flushed).context("the last records could not be written to the audit file")?;
    }
    ensure!(!supervisor.has_failed(), "stopped, because a background task died");
    result
}

pub(super) fn builder(config: &Config, supervisor: &Supervisor) -> Result<Builder> {
    // This link still leads to the running program after an upgrade has replaced its file.
    let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| cfg!(target_os = "linux") && link.is_symlink());
    let sandbox = Sandbox::new(&config.limits, config.store.clone(), supervisor)?;
    Ok(Builder::new(Runtime::new(sandbox)?, link.map_or_else(std::env::current_exe, Ok)?, &config.limits))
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
