//! The store that replicas share: Redis or Valkey.
//!
//! In version 1 of the layout, with SPACE as the SHA-256 of a space:
//! `toolcell:1:{SPACE}:usage` counts its bytes, the hash `...:values:BUCKET` holds a bucket, and the
//! sorted set `...:keys:BUCKET` lists its keys in order.

use super::backend::{Backend, Bucket, KEYS_PER_PAGE, StoreError};
use crate::config::Digest;
use crate::config::Secret;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Script};
use std::sync::LazyLock;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

/// One script changes an entry, its index and the usage together. It answers `full`, `no counter`,
/// `changed`, or the counter's new value as text, since Lua's numbers would round it.
static CHANGE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        r"
        local usage, values, keys = KEYS[1], KEYS[2], KEYS[3]
        local action, key, value, overhead, quota = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
        local old = redis.call('HGET', values, key)
        local function store(text)
            if text then redis.call('HSET', values, key, text) else redis.call('HDEL', values, key) end
        end
        if action == 'swap' and old ~= (ARGV[6] or false) then return 'changed' end
        if action == 'increment' then
            if old and string.sub(old, 1, 1) == '-' and not ARGV[6] then return 'no counter' end
            if type(redis.pcall('HINCRBY', values, key, value)) == 'table' then return 'no counter' end
            value = redis.call('HGET', values, key)
        elseif action == 'delete' then
            value = false
        end
        local growth = (value and overhead + #value or 0) - (old and overhead + #old or 0)
        if growth > 0 and tonumber(redis.call('GET', usage) or 0) + growth > quota then
            if action == 'increment' then store(old) end
            return 'full'
        end
        store(value)
        if value then redis.call('ZADD', keys, 0, key) else redis.call('ZREM', keys, key) end
        redis.call('INCRBY', usage, growth)
        return action == 'increment' and value or 'done'
        ",
    )
});

pub(super) struct Redis {
    url: Secret,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl From<redis::RedisError> for StoreError {
    fn from(error: redis::RedisError) -> Self {
        Self::Down(error.into())
    }
}

impl Redis {
    pub(super) fn new(url: Secret) -> Self {
        Self { url, connection: Mutex::default() }
    }

    fn connection(&self) -> Result<MultiplexedConnection, StoreError> {
        Ok(self.connection.lock().clone().ok_or_else(|| anyhow::anyhow!("not connected"))?)
    }

    /// `detail` is the value that a swap expects, or for an increment any sign that the counter may be negative.
    async fn change(
        &self,
        bucket: &Bucket,
        action: &str,
        key: &str,
        value: &[u8],
        detail: Option<&[u8]>,
    ) -> Result<String, StoreError> {
        let mut call = CHANGE.key(&names(bucket));
        call.arg(action).arg(key).arg(value).arg(bucket.overhead(key)).arg(bucket.quota).arg(detail);
        let answer: String = call.invoke_async(&mut self.connection()?).await?;
        if answer == "full" { Err(StoreError::Full(bucket.quota)) } else { Ok(answer) }
    }
}

fn names(bucket: &Bucket) -> [String; 3] {
    let space = format!("toolcell:1:{{{}}}", Digest::of(bucket.space.as_bytes()).hex());
    [format!("{space}:usage"), format!("{space}:values:{}", bucket.name), format!("{space}:keys:{}", bucket.name)]
}

#[async_trait::async_trait]
impl Backend for Redis {
    /// The place to reconnect, since a write that failed midway must not be sent again.
    async fn check(&self) -> Result<(), StoreError> {
        if let Ok(mut connection) = self.connection()
            && redis::cmd("PING").exec_async(&mut connection).await.is_ok()
        {
            return Ok(());
        }
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE));
        let connection =
            redis::Client::open(self.url.expose())?.get_multiplexed_async_connection_with_config(&config).await?;
        *self.connection.lock() = Some(connection);
        Ok(())
    }

    async fn get(&self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, StoreError> {
        let [_, values, _] = names(&bucket);
        Ok(redis::cmd("HGET").arg(values).arg(key).query_async(&mut self.connection()?).await?)
    }

    async fn put(&self, bucket: Bucket, key: String, value: Option<Vec<u8>>) -> Result<(), StoreError> {
        let action = if value.is_some() { "set" } else { "delete" };
        self.change(&bucket, action, &key, &value.unwrap_or_default(), None).await.map(drop)
    }

    async fn increment(&self, bucket: Bucket, key: String, delta: i64, is_signed: bool) -> Result<i64, StoreError> {
        self.change(&bucket, "increment", &key, delta.to_string().as_bytes(), is_signed.then_some(b"signed"))
            .await?
            .parse()
            .map_err(|_| StoreError::NoCounter)
    }

    async fn swap(
        &self,
        bucket: Bucket,
        key: String,
        seen: Option<Vec<u8>>,
        value: Vec<u8>,
    ) -> Result<bool, StoreError> {
        Ok(self.change(&bucket, "swap", &key, &value, seen.as_deref()).await? != "changed")
    }

    async fn keys(&self, bucket: Bucket, skip: u32) -> Result<Vec<String>, StoreError> {
        let ([_, _, keys], last) = (names(&bucket), u64::from(skip) + KEYS_PER_PAGE - 1);
        Ok(redis::cmd("ZRANGE").arg(keys).arg(skip).arg(last).query_async(&mut self.connection()?).await?)
    }
}
