//! Streamable HTTP.

mod auth;
mod body;
mod connection;
mod endpoint;
mod events;
mod flight;
mod keys;
mod media;
mod oauth;
mod origins;
mod rejection;
mod routes;
mod sessions;
mod upload;

use crate::budget::Budget;
use crate::config::{Auth, Http};
use crate::mcp::Server;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

/// Connections past `max-connections` that are told so at one time. Any more are closed without a word.
const MAX_TURNED_AWAY: usize = 64;
/// How long clients have to read the last replies when the server stops.
const LAST_READS: Duration = Duration::from_secs(3);
/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Request = http::Request<hyper::body::Incoming>;
type Response = http::Response<body::Body>;

/// What all connections share.
struct Front {
    server: Arc<Server>,
    settings: Http,
    door: auth::Door,
    sessions: sessions::Sessions,
    buffered: Arc<Budget>,
    streams: Arc<Budget>,
}

/// Serves until the server is stopped and its calls have finished.
pub async fn serve(server: Arc<Server>, listener: TcpListener, mut settings: Http, auth: Auth) -> anyhow::Result<()> {
    settings.allowed_hosts.extend(auth.oauth.as_ref().and_then(|oauth| oauth.resource.host_str()).map(String::from));
    let front = Arc::new(Front {
        server: server.clone(),
        door: auth::Door::new(auth)?,
        sessions: sessions::Sessions::new(&settings),
        buffered: Budget::new(settings.max_buffered.0),
        streams: Budget::new(settings.max_streams.0),
        settings,
    });
    let connections = TaskTracker::new();
    // It goes on while calls finish, so that /readyz can say what is happening.
    server.supervisor.spawn("listener", accept(front, listener, connections.clone()));

    server.supervisor.stopping().await;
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

async fn accept(front: Arc<Front>, listener: TcpListener, connections: TaskTracker) {
    let [admitted, turned_away] =
        [front.settings.max_connections.0, MAX_TURNED_AWAY].map(|n| Arc::new(Semaphore::new(n)));
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        if let Ok(place) = admitted.clone().try_acquire_owned() {
            let token = (!front.server.supervisor.is_stopping()).then(|| connections.token());
            let served = connection::serve(front.clone(), stream);
            tokio::spawn(async move {
                served.await;
                drop((place, token));
            });
        } else if let Ok(place) = turned_away.clone().try_acquire_owned() {
            let refused = connection::turn_away(stream, front.settings.max_connections);
            tokio::spawn(async move {
                refused.await;
                drop(place);
            });
        }
    }
}
