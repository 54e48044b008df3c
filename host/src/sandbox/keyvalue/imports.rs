//! The functions of `wasi:keyvalue@0.2.0-draft`.

use super::backend::{Backend, Bucket, KEYS_PER_PAGE, MAX_KEY, MAX_VALUE, StoreError};
use crate::sandbox::state::Capabilities;
use crate::sandbox::{Remedy, State};
use bindings::wasi::keyvalue::{atomics, batch, store};
use wasmtime::component::{HasSelf, Linker, Resource};

pub(super) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "wasi:keyvalue/imports-with-batch@0.2.0-draft",
        imports: { default: async | trappable },
        with: { "wasi:keyvalue/store.bucket": crate::sandbox::keyvalue::backend::Bucket },
    });
}

pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    bindings::ImportsWithBatch::add_to_linker::<_, HasSelf<Capabilities>>(linker, |state| &mut state.capabilities)
}

impl From<StoreError> for store::Error {
    fn from(failure: StoreError) -> Self {
        if let StoreError::Down(cause) = &failure {
            tracing::error!("{failure}: {cause:#}");
        }
        Self::Other(failure.to_string())
    }
}

pub(super) type Answer<T> = wasmtime::Result<Result<T, store::Error>>;

impl Capabilities {
    fn store(&mut self) -> &dyn Backend {
        let scope = self.scope();
        scope.broker.as_ref().map_or(&*scope.policy.store, |link| link)
    }

    pub(super) fn bucket(&self, bucket: &Resource<Bucket>) -> wasmtime::Result<Bucket> {
        Ok(self.table.get(bucket)?.clone())
    }

    pub(super) async fn on_key<'a, T, F: Future<Output = Result<T, StoreError>>>(
        &'a mut self,
        bucket: Bucket,
        key: String,
        operation: impl FnOnce(&'a dyn Backend, Bucket, String) -> F,
    ) -> Result<T, store::Error> {
        if key.len() > MAX_KEY {
            return Err(StoreError::TooLong.into());
        }
        Ok(operation(self.store(), bucket, key).await?)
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
            let value = match self.on_key(self.bucket(bucket)?, key.clone(), Backend::get).await {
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
            if value.as_ref().is_some_and(|value| value.len() > MAX_VALUE.0) {
                return Ok(Err(StoreError::TooLong.into()));
            }
            let put = self.on_key(self.bucket(bucket)?, key, |backend, bucket, key| backend.put(bucket, key, value));
            if let Err(error) = put.await {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }
}

impl store::Host for Capabilities {
    async fn open(&mut self, name: String) -> Answer<Resource<Bucket>> {
        let Some(grant) = self.scope().policy.settings.keyvalue.clone() else {
            self.deny("the key-value store", Remedy::grant("keyvalue = true"));
            return Ok(Err(store::Error::AccessDenied));
        };
        if name.len() > MAX_KEY {
            return Ok(Err(StoreError::TooLong.into()));
        }
        if let Err(failure) = self.store().check().await {
            return Ok(Err(failure.into()));
        }
        let scope = self.scope();
        let bucket = Bucket::new(&scope.policy.name, scope.caller.as_deref(), &grant, name);
        Ok(Ok(self.table.push(bucket)?))
    }
}

impl store::HostBucket for Capabilities {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Option<Vec<u8>>> {
        Ok(self.on_key(self.bucket(&bucket)?, key, Backend::get).await)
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
        let keys =
            self.on_key(self.bucket(&bucket)?, String::new(), |backend, bucket, _| backend.keys(bucket, skip)).await;
        let next = |keys: &[String]| (keys.len() as u64 == KEYS_PER_PAGE).then(|| u64::from(skip) + KEYS_PER_PAGE);
        Ok(keys.map(|keys| store::KeyResponse { cursor: next(&keys), keys }))
    }

    async fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        Ok(self.table.delete(bucket).map(drop)?)
    }
}

impl atomics::Host for Capabilities {
    async fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: u64) -> Answer<u64> {
        // Redis counts in signed integers, and both stores must behave alike.
        let Ok(delta) = delta.try_into() else { return Ok(Err(StoreError::NoCounter.into())) };
        let bucket = self.bucket(&bucket)?;
        let count = self.on_key(bucket, key, |backend, bucket, key| backend.increment(bucket, key, delta, false));
        Ok(count.await.map(i64::unsigned_abs))
    }
}

impl batch::Host for Capabilities {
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
