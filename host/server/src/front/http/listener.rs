//! The accept loop. It is ours and not `axum::serve`, which bounds neither connections nor slow peers.

use super::activity::Activity;
use super::auth::Authenticator;
use super::state::HttpState;
use super::{connection, routes};
use crate::config::Http;
use crate::mcp::McpServer;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;

/// This many connections past `max-connections` are told so at one time. Any more are closed without a word.
const MAX_TURNED_AWAY: usize = 64;
/// Clients have this long to read the last replies when the server stops.
const LAST_READS: Duration = Duration::from_secs(3);
/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// A connection that was told to make room closes at once, unless a request has just arrived on it.
const EVICTION_PATIENCE: Duration = Duration::from_millis(250);

/// Serves until the server is stopped and its calls have finished.
pub(crate) async fn serve(server: Arc<McpServer>, listener: TcpListener, settings: Http) {
    let mut configs = server.catalog().configs();
    let is_on_loopback = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let authenticator = Authenticator::new(&configs.borrow_and_update());
    let state = Arc::new(HttpState::new(server.clone(), settings, authenticator, is_on_loopback));
    let follower = state.clone();
    server.supervisor().spawn("authentication", async move {
        while configs.changed().await.is_ok() {
            let config = configs.borrow_and_update().clone();
            follower.authenticator.follow(&config);
        }
    });
    let connections = TaskTracker::new();
    // Accepting goes on while calls finish, so that /readyz can say what is happening.
    server.supervisor().spawn("listener", accept(state, listener, connections.clone()));

    server.supervisor().stopping().await;
    server.requests().close();
    connections.close();
    tokio::select! {
        () = server.requests().wait() => {}
        () = server.out_of_time() => {}
    }
    server.stop_servers().await;
    if server.requests().is_empty() {
        let _ = tokio::time::timeout(LAST_READS, connections.wait()).await;
    }
}

async fn accept(state: Arc<HttpState>, listener: TcpListener, connections: TaskTracker) {
    let app = routes::app(state.clone());
    let admitted = Arc::new(Semaphore::new(state.settings.max_connections.0));
    let turned_away = Arc::new(Semaphore::new(MAX_TURNED_AWAY));
    let mut open: Vec<Weak<Activity>> = Vec::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        if let Some(permit) = make_room(&admitted, &open).await {
            if open.len() == open.capacity() {
                open.retain(|activity| activity.strong_count() > 0);
            }
            let activity = Activity::new(&state.settings);
            open.push(Arc::downgrade(&activity));
            let token = (!state.server.supervisor().is_stopping()).then(|| connections.token());
            let served = connection::serve(state.clone(), app.clone(), stream, activity);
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

/// A place among `max-connections`. If all are taken, the connection that has been idle longest gives up its own.
async fn make_room(places: &Arc<Semaphore>, open: &[Weak<Activity>]) -> Option<OwnedSemaphorePermit> {
    if let Ok(place) = places.clone().try_acquire_owned() {
        return Some(place);
    }
    let idle = open.iter().filter_map(Weak::upgrade).filter_map(|activity| Some((activity.idle_since()?, activity)));
    idle.min_by_key(|(since, _)| *since)?.1.evict();
    tokio::time::timeout(EVICTION_PATIENCE, places.clone().acquire_owned()).await.ok()?.ok()
}
