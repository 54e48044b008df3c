//! The functions that a guest calls.

use super::backend::{Backend, Bucket, KEYS_PER_PAGE, MAX_KEY, MAX_VALUE, StoreError};
use crate::sandbox::state::Capabilities;
use crate::sandbox::{Remedy, State};
use bindings::wasi::keyvalue::{atomics, store};
use wasmtime::component::{HasSelf, Linker, Resource};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "wasi:keyvalue/imports@0.2.0-draft",
        imports: { default: async | trappable },
        with: { "wasi:keyvalue/store.bucket": crate::sandbox::keyvalue::backend::Bucket },
    });
}

pub(in crate::sandbox) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    bindings::Imports::add_to_linker::<_, HasSelf<Capabilities>>(linker, |state| &mut state.capabilities)
}

impl From<StoreError> for store::Error {
    fn from(failure: StoreError) -> Self {
        if let StoreError::Down(cause) = &failure {
            tracing::error!("{failure}: {cause:#}");
        }
        Self::Other(failure.to_string())
    }
}

type Answer<T> = wasmtime::Result<Result<T, store::Error>>;

impl Capabilities {
    async fn on_key<'a, T, F: Future<Output = Result<T, StoreError>>>(
        &'a mut self,
        bucket: &Resource<Bucket>,
        key: String,
        operation: impl FnOnce(&'a dyn Backend, Bucket, String) -> F,
    ) -> Answer<T> {
        let bucket = self.table.get(bucket)?.clone();
        if key.len() > MAX_KEY {
            return Ok(Err(StoreError::TooLong.into()));
        }
        Ok(operation(&*self.scope().policy.store, bucket, key).await.map_err(Into::into))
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
        if let Err(failure) = self.scope().policy.store.check().await {
            return Ok(Err(failure.into()));
        }
        let scope = self.scope();
        let caller = if grant.shared { "*" } else { scope.caller.as_deref().unwrap_or("anonymous") };
        let space = format!("{}/{caller}", scope.policy.name);
        Ok(Ok(self.table.push(Bucket { space, name, quota: grant.quota.0 })?))
    }
}

impl store::HostBucket for Capabilities {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Option<Vec<u8>>> {
        self.on_key(&bucket, key, Backend::get).await
    }

    async fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Answer<()> {
        if value.len() > MAX_VALUE.0 {
            return Ok(Err(StoreError::TooLong.into()));
        }
        self.on_key(&bucket, key, |backend, bucket, key| backend.put(bucket, key, Some(value))).await
    }

    async fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<()> {
        self.on_key(&bucket, key, |backend, bucket, key| backend.put(bucket, key, None)).await
    }

    async fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<bool> {
        Ok(self.get(bucket, key).await?.map(|value| value.is_some()))
    }

    async fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<u64>) -> Answer<store::KeyResponse> {
        let skip = cursor.unwrap_or(0).try_into().unwrap_or(u32::MAX);
        let keys = self.on_key(&bucket, String::new(), |backend, bucket, _| backend.keys(bucket, skip)).await?;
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
        self.on_key(&bucket, key, |backend, bucket, key| backend.increment(bucket, key, delta)).await
    }
}
