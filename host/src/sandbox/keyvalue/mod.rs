//! `wasi:keyvalue`: data that outlives a cell, private to its component and caller.

mod redis;
mod sqlite;

use super::State;
use super::state::Inner;
use crate::config::{Size, Store};
use bindings::wasi::keyvalue::{atomics, store};
use wasmtime::component::{HasSelf, Linker, Resource};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "wasi:keyvalue/imports@0.2.0-draft",
        imports: { default: async | trappable },
        with: { "wasi:keyvalue/store.bucket": super::Bucket },
    });
}

const MAX_KEY: usize = 1024;
const MAX_VALUE: Size = Size::mib(4);
const KEYS_PER_PAGE: u64 = 1000;
/// What an entry counts for beside its bucket's name, key and value, so that empty ones are not free.
const ENTRY_OVERHEAD: usize = 64;

pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    bindings::Imports::add_to_linker::<_, HasSelf<Inner>>(linker, |state| &mut state.inner)
}

#[derive(Clone)]
#[expect(unreachable_pub, reason = "the generated bindings re-export it")]
pub struct Bucket {
    /// `COMPONENT/CALLER`, or `COMPONENT/*` if shared. A quota applies to one space. Stored data hangs on it.
    space: String,
    name: String,
    quota: usize,
}

impl Bucket {
    fn overhead(&self, key: &str) -> usize {
        ENTRY_OVERHEAD + self.name.len() + key.len()
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the key-value store is full: it holds at most {}, the limit that `keyvalue.quota` sets", Size(*.0))]
    Full(usize),
    #[error("the value is no counter, or the counter would pass 2^63 - 1")]
    NoCounter,
    #[error("a key or a bucket's name holds at most {MAX_KEY} bytes, and a value {MAX_VALUE}")]
    TooLong,
    #[error("the key-value store is unavailable")]
    Down(#[from] anyhow::Error),
}

impl From<Failure> for store::Error {
    fn from(failure: Failure) -> Self {
        if let Failure::Down(cause) = &failure {
            tracing::error!("{failure}: {cause:#}");
        }
        Self::Other(failure.to_string())
    }
}

/// Each operation is atomic.
#[async_trait::async_trait]
trait Engine: Send + Sync {
    /// Connects, or finds that the connection still works.
    async fn check(&self) -> Result<(), Failure>;
    async fn get(&self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, Failure>;
    /// `None` deletes.
    async fn put(&self, bucket: Bucket, key: String, value: Option<Vec<u8>>) -> Result<(), Failure>;
    async fn increment(&self, bucket: Bucket, key: String, delta: i64) -> Result<u64, Failure>;
    /// One page, in order.
    async fn keys(&self, bucket: Bucket, skip: u32) -> Result<Vec<String>, Failure>;
}

/// Connects on first use, and again after a failure.
pub(super) struct Backend(Box<dyn Engine>);

impl Backend {
    pub(super) fn new(store: Store) -> Self {
        Self(match store {
            Store::Sqlite(path) => Box::new(sqlite::Sqlite::new(path)),
            Store::Redis(url) => Box::new(redis::Redis::new(url)),
        })
    }
}

type Answer<T> = wasmtime::Result<Result<T, store::Error>>;

impl Inner {
    async fn on_key<'a, T, F: Future<Output = Result<T, Failure>>>(
        &'a mut self,
        bucket: &Resource<Bucket>,
        key: String,
        operation: impl FnOnce(&'a dyn Engine, Bucket, String) -> F,
    ) -> Answer<T> {
        let bucket = self.table.get(bucket)?.clone();
        if key.len() > MAX_KEY {
            return Ok(Err(Failure::TooLong.into()));
        }
        Ok(operation(&*self.policy.store.0, bucket, key).await.map_err(Into::into))
    }
}

impl store::Host for Inner {
    async fn open(&mut self, name: String) -> Answer<Resource<Bucket>> {
        let Some(grant) = self.policy.settings.keyvalue.clone() else {
            self.trail().deny("the key-value store", "keyvalue = true");
            return Ok(Err(store::Error::AccessDenied));
        };
        if name.len() > MAX_KEY {
            return Ok(Err(Failure::TooLong.into()));
        }
        if let Err(failure) = self.policy.store.0.check().await {
            return Ok(Err(failure.into()));
        }
        let caller = if grant.shared { "*" } else { self.setup.caller.as_deref().unwrap_or("anonymous") };
        let space = format!("{}/{caller}", self.policy.name);
        Ok(Ok(self.table.push(Bucket { space, name, quota: grant.quota.0 })?))
    }
}

impl store::HostBucket for Inner {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Option<Vec<u8>>> {
        self.on_key(&bucket, key, Engine::get).await
    }

    async fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Answer<()> {
        if value.len() > MAX_VALUE.0 {
            return Ok(Err(Failure::TooLong.into()));
        }
        self.on_key(&bucket, key, |engine, bucket, key| engine.put(bucket, key, Some(value))).await
    }

    async fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<()> {
        self.on_key(&bucket, key, |engine, bucket, key| engine.put(bucket, key, None)).await
    }

    async fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<bool> {
        Ok(self.get(bucket, key).await?.map(|value| value.is_some()))
    }

    async fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<u64>) -> Answer<store::KeyResponse> {
        let skip = cursor.unwrap_or(0).try_into().unwrap_or(u32::MAX);
        let keys = self.on_key(&bucket, String::new(), |engine, bucket, _| engine.keys(bucket, skip)).await?;
        let next = |keys: &[String]| (keys.len() as u64 == KEYS_PER_PAGE).then(|| u64::from(skip) + KEYS_PER_PAGE);
        Ok(keys.map(|keys| store::KeyResponse { cursor: next(&keys), keys }))
    }

    async fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        Ok(self.table.delete(bucket).map(drop)?)
    }
}

impl atomics::Host for Inner {
    async fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: u64) -> Answer<u64> {
        // Redis counts in signed integers, and both stores must behave alike.
        let Ok(delta) = delta.try_into() else { return Ok(Err(Failure::NoCounter.into())) };
        self.on_key(&bucket, key, |engine, bucket, key| engine.increment(bucket, key, delta)).await
    }
}
