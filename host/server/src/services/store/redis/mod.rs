//! The store that replicas share: Redis or Valkey.
//!
//! In version 1 of the layout, with SPACE as the SHA-256 of a space:
//! `toolcell:1:{SPACE}:usage` counts its bytes, the hash `...:values:BUCKET` holds a bucket, and the
//! sorted set `...:keys:BUCKET` lists its keys in order.
//!
//! Redis may evict any of the three. The values are the truth, and the other two are made again from them.
//!
//! The host's own entries are the strings `toolcell:1:ledger:KEY`, which expire.

mod connection;

use super::backend::{Backend, Bucket, ENTRY_OVERHEAD, LedgerOperation, StoreError};
use crate::config::{Config, Outbound, Store};
use connection::Connection;
use redis::Script;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use toolcell_core::services::store::KEYS_PER_PAGE;
use toolcell_core::{Digest, Secret};

/// A change is tried again after a recount, unless Redis keeps evicting what was counted.
const MAX_TRIES: usize = 4;
const KEYS_PER_SCAN: usize = 5000;

static CHANGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("change.lua")));
static LEDGER: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("ledger.lua")));
static RECOUNT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("recount.lua")));

pub(super) struct Redis(Connection);

impl From<redis::RedisError> for StoreError {
    fn from(error: redis::RedisError) -> Self {
        Self::Down(error.into())
    }
}

impl Redis {
    pub(super) fn new(url: Secret, way_out: Outbound) -> Self {
        Self(Connection::new(url, way_out))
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
        let names = Names::of(bucket);
        let mut call = CHANGE.key(names.usage());
        call.key(names.values(&bucket.name)).key(names.keys(&bucket.name)).key(names.recounted());
        call.arg(action).arg(key).arg(value).arg(bucket.overhead(key)).arg(bucket.quota).arg(detail);
        for _ in 0..MAX_TRIES {
            let answer: String = self.0.run(&call).await?;
            match answer.as_str() {
                "recount" => self.recount(&names, bucket).await?,
                "full" => return Err(StoreError::Full(bucket.quota)),
                _ => return Ok(answer),
            }
        }
        Err(anyhow::anyhow!("Redis evicts keys as fast as they are written; give it more memory").into())
    }

    async fn recount(&self, names: &Names, bucket: &Bucket) -> Result<(), StoreError> {
        let mut call = RECOUNT.key(names.usage());
        for name in self.buckets(names, bucket).await? {
            call.key(names.values(&name)).key(names.keys(&name));
        }
        Ok(self.0.run(call.arg(ENTRY_OVERHEAD).arg(names.values("").len())).await?)
    }

    /// The names of all buckets in the space of `bucket`.
    async fn buckets(&self, names: &Names, bucket: &Bucket) -> Result<BTreeSet<String>, StoreError> {
        let prefix = names.values("");
        let mut buckets = BTreeSet::from([bucket.name.clone()]);
        let mut cursor = 0_u64;
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(names.values("*")).arg("COUNT").arg(KEYS_PER_SCAN);
            let (next, found): (u64, Vec<String>) = match scan.query_async(&mut self.0.get().await?).await {
                // A user who may not scan can still store, and then only this bucket is counted.
                Err(error) if error.code() == Some("NOPERM") => return Ok(buckets),
                page => page?,
            };
            buckets.extend(found.iter().filter_map(|key| key.strip_prefix(&prefix)).map(String::from));
            cursor = next;
            if cursor == 0 {
                return Ok(buckets);
            }
        }
    }
}

/// The keys of one space in Redis.
struct Names(String);

impl Names {
    fn of(bucket: &Bucket) -> Self {
        Self(format!("toolcell:1:{{{}}}", Digest::of(bucket.space.as_bytes()).hex()))
    }

    fn usage(&self) -> String {
        format!("{}:usage", self.0)
    }

    /// This one exists for a few seconds after a full space was counted again.
    fn recounted(&self) -> String {
        format!("{}:recounted", self.0)
    }

    fn values(&self, bucket: &str) -> String {
        format!("{}:values:{bucket}", self.0)
    }

    fn keys(&self, bucket: &str) -> String {
        format!("{}:keys:{bucket}", self.0)
    }
}

#[async_trait::async_trait]
impl Backend for Redis {
    fn follow(&self, config: &Config) {
        if let Store::Redis(url) = &config.store {
            self.0.follow(url, &config.outbound);
        }
    }

    async fn check(&self) -> Result<(), StoreError> {
        Ok(self.0.check().await?)
    }

    async fn get(&self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, StoreError> {
        let values = Names::of(&bucket).values(&bucket.name);
        Ok(redis::cmd("HGET").arg(values).arg(key).query_async(&mut self.0.get().await?).await?)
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
        self.change(&bucket, "check", "", &[], None).await?;
        let keys = Names::of(&bucket).keys(&bucket.name);
        let last = u64::from(skip) + KEYS_PER_PAGE - 1;
        Ok(redis::cmd("ZRANGE").arg(keys).arg(skip).arg(last).query_async(&mut self.0.get().await?).await?)
    }

    async fn on_ledger(&self, key: String, operation: LedgerOperation) -> Result<Option<Vec<u8>>, StoreError> {
        let key = format!("toolcell:1:ledger:{key}");
        Ok(match operation {
            LedgerOperation::Get => redis::cmd("GET").arg(key).query_async(&mut self.0.get().await?).await?,
            LedgerOperation::Take => self.0.run(&LEDGER.key(key)).await?,
            LedgerOperation::Put { value, ttl, replaces } => {
                self.0.run(LEDGER.key(key).arg(&*value).arg(ttl.as_millis().max(1) as u64).arg(replaces)).await?
            }
        })
    }
}
