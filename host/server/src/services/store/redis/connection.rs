//! The one connection to Redis that all calls share.

use crate::config::Outbound;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, RedisResult, ScriptInvocation};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use toolcell_core::Secret;

const PATIENCE: Duration = Duration::from_secs(3);

/// The URL, and the settings that say whose certificate is trusted there.
type Address = (Secret, Outbound);

pub(super) struct Connection {
    state: Mutex<(Address, Option<MultiplexedConnection>)>,
    has_warned: AtomicBool,
}

impl Connection {
    pub(super) fn new(url: Secret, way_out: Outbound) -> Self {
        Self { state: Mutex::new(((url, way_out), None)), has_warned: AtomicBool::new(false) }
    }

    pub(super) fn follow(&self, url: &Secret, way_out: &Outbound) {
        let (state, address) = (&mut *self.state.lock(), (url.clone(), way_out.clone()));
        if state.0 != address {
            *state = (address, None);
        }
    }

    pub(super) async fn get(&self) -> RedisResult<MultiplexedConnection> {
        let open = self.state.lock().1.clone();
        match open {
            Some(connection) => Ok(connection),
            None => self.connect().await,
        }
    }

    /// A broken connection is replaced here, before a call's first write, since one that failed midway must not be
    /// sent again.
    pub(super) async fn check(&self) -> RedisResult<()> {
        if redis::cmd("PING").exec_async(&mut self.get().await?).await.is_err() {
            self.connect().await?;
        }
        Ok(())
    }

    /// After a failover the old primary still answers, but refuses a script before its first write. So it is safe to
    /// send it again, to wherever the address leads now.
    pub(super) async fn run<T: redis::FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> RedisResult<T> {
        match script.invoke_async(&mut self.get().await?).await {
            // Redis 6 has only the words, as it gives every error in a script one code.
            Err(error) if error.code() == Some("READONLY") || error.to_string().contains("-READONLY") => {
                tracing::warn!("connecting to Redis again, as it has become a replica");
                script.invoke_async(&mut self.connect().await?).await
            }
            result => result,
        }
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let address = self.state.lock().0.clone();
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE));
        let mut connection = client(&address).await?.get_multiplexed_async_connection_with_config(&config).await?;
        refuse_cluster(&mut connection).await?;
        self.warn_of_eviction(&mut connection).await;
        let state = &mut *self.state.lock();
        if state.0 == address {
            state.1 = Some(connection.clone());
        }
        Ok(connection)
    }

    /// Hosted services forbid `CONFIG`, and most allow `INFO`. The `volatile` policies spare keys that never expire.
    async fn warn_of_eviction(&self, connection: &mut MultiplexedConnection) {
        let info: String = redis::cmd("INFO").arg("memory").query_async(connection).await.unwrap_or_default();
        if info.contains("maxmemory_policy:allkeys") && !self.has_warned.swap(true, Relaxed) {
            tracing::warn!("Redis will evict stored data when it is full; set its `maxmemory-policy` to noeviction");
        }
    }
}

async fn client((url, way_out): &Address) -> RedisResult<redis::Client> {
    if way_out.authorities.is_empty() || !url.expose().starts_with("rediss:") {
        return redis::Client::open(url.expose());
    }
    let way_out = way_out.clone();
    // The library takes these in place of the machine's authorities, so those must be among them.
    let root_cert =
        tokio::task::spawn_blocking(move || crate::outbound::tls::all_authorities_as_pem(&way_out)).await.ok();
    redis::Client::build_with_tls(url.expose(), redis::TlsCertificates { client_tls: None, root_cert })
}

/// A node of a cluster serves only some keys, so the store would work for some callers and fail for the others.
async fn refuse_cluster(connection: &mut MultiplexedConnection) -> RedisResult<()> {
    let info: String = redis::cmd("INFO").arg("cluster").query_async(connection).await.unwrap_or_default();
    if info.contains("cluster_enabled:1") {
        let why = "it is a Redis cluster, which toolcell cannot use; name a single primary, or a proxy in front of the cluster";
        return Err((redis::ErrorKind::InvalidClientConfig, why).into());
    }
    Ok(())
}
