//! The one connection to Redis that all calls share.

use crate::config::Secret;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, RedisResult, ScriptInvocation};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Connection {
    state: Mutex<(Secret, Option<MultiplexedConnection>)>,
    has_warned: AtomicBool,
}

impl Connection {
    pub(super) fn new(url: Secret) -> Self {
        Self { state: Mutex::new((url, None)), has_warned: AtomicBool::new(false) }
    }

    pub(super) fn set_url(&self, url: &Secret) {
        let state = &mut *self.state.lock();
        if state.0 != *url {
            *state = (url.clone(), None);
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
        let url = self.state.lock().0.clone();
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE));
        let mut connection =
            redis::Client::open(url.expose())?.get_multiplexed_async_connection_with_config(&config).await?;
        self.warn_of_eviction(&mut connection).await;
        let state = &mut *self.state.lock();
        if state.0 == url {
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
