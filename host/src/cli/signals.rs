//! What signals do to a running server.

use crate::mcp::Server;
use std::sync::Arc;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

/// SIGHUP reloads. The first signal to stop lets calls finish, and a second does not.
pub(super) fn listen(server: &Arc<Server>) -> std::io::Result<()> {
    let supervisor = server.supervisor();
    #[cfg(unix)]
    {
        let mut hangup = signal(SignalKind::hangup())?;
        let server = server.clone();
        supervisor.spawn("reload", async move {
            while hangup.recv().await.is_some() {
                server.reload().await;
            }
        });
    }
    #[cfg(unix)]
    let mut next = {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        async move || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    #[cfg(not(unix))]
    let next = async || drop(tokio::signal::ctrl_c().await);
    let stopper = supervisor.clone();
    supervisor.spawn("signals", async move {
        next().await;
        stopper.stop();
        tracing::info!("stopping when the calls in flight have finished");
        next().await;
        std::process::exit(1);
    });
    Ok(())
}
