//! The functions of `wasi:keyvalue@0.2.0-draft`.

use crate::sandbox::CellState;
use bindings::wasi::keyvalue::{atomics, batch, store};
use serde_bytes::ByteBuf;
use toolcell_core::services::store::{KEYS_PER_PAGE, StoreAnswer, StoreFailure, StoreOperation, StoreRequest};
use wasmtime::component::{HasSelf, Linker, Resource};

pub(super) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "wasi:keyvalue/imports-with-batch@0.2.0-draft",
        imports: { default: async | trappable },
        with: { "wasi:keyvalue/store.bucket": super::Bucket },
    });
}

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    bindings::ImportsWithBatch::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)
}

/// An open bucket is only its name.
#[derive(Clone)]
#[expect(unreachable_pub, reason = "the generated bindings re-export it")]
pub struct Bucket(String);

impl From<StoreFailure> for store::Error {
    fn from(failure: StoreFailure) -> Self {
        if let StoreFailure::Denied = failure { Self::AccessDenied } else { Self::Other(failure.to_string()) }
    }
}

pub(super) type Answer<T> = wasmtime::Result<Result<T, store::Error>>;

impl CellState {
    pub(super) fn bucket(&self, bucket: &Resource<Bucket>) -> wasmtime::Result<Bucket> {
        Ok(self.table.get(bucket)?.clone())
    }

    pub(super) async fn on_key(
        &mut self,
        Bucket(bucket): Bucket,
        key: String,
        operation: StoreOperation,
    ) -> Result<StoreAnswer, store::Error> {
        let request = StoreRequest { bucket, key, operation };
        if request.is_too_long() {
            return Err(StoreFailure::TooLong.into());
        }
        Ok(self.host().ask(request).await.unwrap_or(Err(StoreFailure::Denied))?)
    }

    pub(super) async fn value_of(&mut self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, store::Error> {
        Ok(self.on_key(bucket, key, StoreOperation::Get).await?.value.map(ByteBuf::into_vec))
    }

    /// A short list can name one large value many times, so each copy is paid for.
    pub(super) async fn get_each(
        &mut self,
        bucket: &Resource<Bucket>,
        keys: Vec<String>,
    ) -> Answer<Vec<(String, Option<Vec<u8>>)>> {
        let mut memory = self.scope().memory.empty_reservation();
        let mut entries = Vec::new();
        for key in keys {
            let value = match self.value_of(self.bucket(bucket)?, key.clone()).await {
                Ok(value) => value,
                Err(error) => return Ok(Err(error)),
            };
            memory.grow(2 * size_of::<String>() + key.len() + value.as_ref().map_or(0, Vec::len))?;
            entries.push((key, value));
        }
        Ok(Ok(entries))
    }

    /// `None` deletes. It stops at the first failure.
    async fn put_each(
        &mut self,
        bucket: &Resource<Bucket>,
        entries: impl IntoIterator<Item = (String, Option<Vec<u8>>)>,
    ) -> Answer<()> {
        for (key, value) in entries {
            let put = self.on_key(self.bucket(bucket)?, key, StoreOperation::Put(value.map(ByteBuf::from)));
            if let Err(error) = put.await {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }
}

impl store::Host for CellState {
    async fn open(&mut self, name: String) -> Answer<Resource<Bucket>> {
        let bucket = Bucket(name);
        if let Err(error) = self.on_key(bucket.clone(), String::new(), StoreOperation::Check).await {
            return Ok(Err(error));
        }
        Ok(Ok(self.table.push(bucket)?))
    }
}

impl store::HostBucket for CellState {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Option<Vec<u8>>> {
        Ok(self.value_of(self.bucket(&bucket)?, key).await)
    }

    async fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Answer<()> {
        self.put_each(&bucket, [(key, Some(value))]).await
    }

    async fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<()> {
        self.put_each(&bucket, [(key, None)]).await
    }

    async fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<bool> {
        Ok(self.get(bucket, key).await?.map(|value| value.is_some()))
    }

    async fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<u64>) -> Answer<store::KeyResponse> {
        let skip = cursor.unwrap_or(0).try_into().unwrap_or(u32::MAX);
        let keys = self.on_key(self.bucket(&bucket)?, String::new(), StoreOperation::Keys { skip }).await;
        let next = |keys: &[String]| (keys.len() as u64 == KEYS_PER_PAGE).then(|| u64::from(skip) + KEYS_PER_PAGE);
        Ok(keys.map(|StoreAnswer { keys, .. }| store::KeyResponse { cursor: next(&keys), keys }))
    }

    async fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        Ok(self.table.delete(bucket).map(drop)?)
    }
}

impl atomics::Host for CellState {
    async fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: u64) -> Answer<u64> {
        // Redis counts in signed integers, and both stores must behave alike.
        let Ok(delta) = delta.try_into() else { return Ok(Err(StoreFailure::NoCounter.into())) };
        let bucket = self.bucket(&bucket)?;
        let count = self.on_key(bucket, key, StoreOperation::Increment { delta, is_signed: false });
        Ok(count.await.map(|answer| answer.number.unsigned_abs()))
    }
}

impl batch::Host for CellState {
    async fn get_many(
        &mut self,
        bucket: Resource<Bucket>,
        keys: Vec<String>,
    ) -> Answer<Vec<Option<(String, Vec<u8>)>>> {
        let entries = self.get_each(&bucket, keys).await?;
        Ok(entries.map(|entries| entries.into_iter().map(|(key, value)| Some((key, value?))).collect()))
    }

    async fn set_many(&mut self, bucket: Resource<Bucket>, entries: Vec<(String, Vec<u8>)>) -> Answer<()> {
        self.put_each(&bucket, entries.into_iter().map(|(key, value)| (key, Some(value)))).await
    }

    async fn delete_many(&mut self, bucket: Resource<Bucket>, keys: Vec<String>) -> Answer<()> {
        self.put_each(&bucket, keys.into_iter().map(|key| (key, None))).await
    }
}
