//! The accept loop. It is ours and not `axum::serve`, which bounds neither connections nor slow peers.

use super::state::HttpState;
use super::{connection, routes};
use crate::config::{Auth, Http};
use crate::mcp::Server;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

/// This many connections past `max-connections` are told so at one time. Any more are closed without a word.
const MAX_TURNED_AWAY: usize = 64;
/// Clients have this long to read the last replies when the server stops.
const LAST_READS: Duration = Duration::from_secs(3);
/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves until the server is stopped and its calls have finished.
pub async fn serve(server: Arc<Server>, listener: TcpListener, settings: Http, auth: Auth) -> anyhow::Result<()> {
    let state = Arc::new(HttpState::new(server.clone(), settings, auth)?);
    let connections = TaskTracker::new();
    // Accepting goes on while calls finish, so that /readyz can say what is happening.
    server.supervisor().spawn("listener", accept(state, listener, connections.clone()));

    server.supervisor().stopping().await;
    server.requests.close();
    connections.close();
    tokio::select! {
        () = server.requests.wait() => {}
        () = server.out_of_time() => {}
    }
    if server.requests.is_empty() {
        let _ = tokio::time::timeout(LAST_READS, connections.wait()).await;
    }
    Ok(())
}

async fn accept(state: Arc<HttpState>, listener: TcpListener, connections: TaskTracker) {
    let app = routes::app(state.clone());
    let admitted = Arc::new(Semaphore::new(state.settings.max_connections.0));
    let turned_away = Arc::new(Semaphore::new(MAX_TURNED_AWAY));
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        if let Ok(permit) = admitted.clone().try_acquire_owned() {
            let token = (!state.server.supervisor().is_stopping()).then(|| connections.token());
            let served = connection::serve(state.clone(), app.clone(), stream);
            tokio::spawn(async move {
                served.await;
                drop((permit, token));
            });
        } else if let Ok(permit) = turned_away.clone().try_acquire_owned() {
            let refused = connection::turn_away(stream, state.settings.max_connections);
            tokio::spawn(async move {
                refused.await;
                drop(permit);
            });
        }
    }
}
