//! What signals do to a running server.

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
use toolcell_server::Server;

/// SIGHUP reloads. The first signal to stop lets calls finish, and a second does not.
pub(super) fn listen(server: &Server) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        let mut hangup = signal(SignalKind::hangup())?;
        let server = server.clone();
        tokio::spawn(async move {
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
    let stopper = server.clone();
    tokio::spawn(async move {
        next().await;
        stopper.stop();
        tracing::info!("stopping when the calls in flight have finished");
        next().await;
        std::process::exit(1);
    });
    Ok(())
}
