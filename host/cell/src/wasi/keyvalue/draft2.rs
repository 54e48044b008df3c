//! `wasi:keyvalue@0.2.0-draft2`, in terms of the first draft. The two share grants, quotas and data.

use super::draft::Bucket;
use super::draft::bindings::wasi::keyvalue::{batch as first_batch, store as first};
use crate::sandbox::CellState;
use bindings::wasi::keyvalue::{atomics, batch, store};
use serde_bytes::ByteBuf;
use toolcell_core::Reservation;
use toolcell_core::services::store::StoreOperation;
use wasmtime::component::{HasSelf, Linker, Resource};

mod bindings {
    wasmtime::component::bindgen!({
        path: "src/wasi/keyvalue/wit",
        imports: { default: async | trappable },
        with: {
            "wasi:keyvalue/store.bucket": crate::wasi::keyvalue::draft::Bucket,
            "wasi:keyvalue/atomics.cas": super::Swap,
        },
    });
}

/// A compare-and-swap that has begun.
#[expect(unreachable_pub, reason = "the generated bindings re-export it")]
pub struct Swap {
    bucket: Bucket,
    key: String,
    seen: Option<Vec<u8>>,
    _memory: Reservation,
}

type Answer<T> = wasmtime::Result<Result<T, store::Error>>;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    bindings::Imports::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)
}

impl From<first::Error> for store::Error {
    fn from(error: first::Error) -> Self {
        match error {
            first::Error::NoSuchStore => Self::NoSuchStore,
            first::Error::AccessDenied => Self::AccessDenied,
            first::Error::Other(why) => Self::Other(why),
        }
    }
}

fn converted<T>(answer: super::draft::Answer<T>) -> Answer<T> {
    Ok(answer?.map_err(Into::into))
}

impl store::Host for CellState {
    async fn open(&mut self, name: String) -> Answer<Resource<Bucket>> {
        converted(first::Host::open(self, name).await)
    }
}

impl store::HostBucket for CellState {
    async fn get(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Option<Vec<u8>>> {
        converted(first::HostBucket::get(self, bucket, key).await)
    }

    async fn set(&mut self, bucket: Resource<Bucket>, key: String, value: Vec<u8>) -> Answer<()> {
        converted(first::HostBucket::set(self, bucket, key, value).await)
    }

    async fn delete(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<()> {
        converted(first::HostBucket::delete(self, bucket, key).await)
    }

    async fn exists(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<bool> {
        converted(first::HostBucket::exists(self, bucket, key).await)
    }

    async fn list_keys(&mut self, bucket: Resource<Bucket>, cursor: Option<String>) -> Answer<store::KeyResponse> {
        let Ok(cursor) = cursor.map(|cursor| cursor.parse()).transpose() else {
            return Ok(Err(store::Error::Other("the cursor is none that `list-keys` gave".into())));
        };
        let page = converted(first::HostBucket::list_keys(self, bucket, cursor).await)?;
        Ok(page.map(|page| store::KeyResponse { keys: page.keys, cursor: page.cursor.map(|next| next.to_string()) }))
    }

    async fn drop(&mut self, bucket: Resource<Bucket>) -> wasmtime::Result<()> {
        first::HostBucket::drop(self, bucket).await
    }
}

impl batch::Host for CellState {
    async fn get_many(
        &mut self,
        bucket: Resource<Bucket>,
        keys: Vec<String>,
    ) -> Answer<Vec<(String, Option<Vec<u8>>)>> {
        converted(self.get_each(&bucket, keys).await)
    }

    async fn set_many(&mut self, bucket: Resource<Bucket>, entries: Vec<(String, Vec<u8>)>) -> Answer<()> {
        converted(first_batch::Host::set_many(self, bucket, entries).await)
    }

    async fn delete_many(&mut self, bucket: Resource<Bucket>, keys: Vec<String>) -> Answer<()> {
        converted(first_batch::Host::delete_many(self, bucket, keys).await)
    }
}

impl CellState {
    async fn begin_swap(&mut self, bucket: Bucket, key: String) -> Answer<Resource<Swap>> {
        let seen = match self.value_of(bucket.clone(), key.clone()).await {
            Ok(seen) => seen,
            Err(error) => return Ok(Err(error.into())),
        };
        let _memory = self.scope().memory.reserve(key.len() + seen.as_ref().map_or(0, Vec::len))?;
        Ok(Ok(self.table.push(Swap { bucket, key, seen, _memory })?))
    }
}

impl atomics::HostCas for CellState {
    async fn new(&mut self, bucket: Resource<Bucket>, key: String) -> Answer<Resource<Swap>> {
        self.begin_swap(self.bucket(&bucket)?, key).await
    }

    async fn current(&mut self, swap: Resource<Swap>) -> Answer<Option<Vec<u8>>> {
        Ok(Ok(self.table.get(&swap)?.seen.clone()))
    }

    async fn drop(&mut self, swap: Resource<Swap>) -> wasmtime::Result<()> {
        Ok(self.table.delete(swap).map(drop)?)
    }
}

impl atomics::Host for CellState {
    async fn increment(&mut self, bucket: Resource<Bucket>, key: String, delta: i64) -> Answer<i64> {
        let bucket = self.bucket(&bucket)?;
        let answer = self.on_key(bucket, key, StoreOperation::Increment { delta, is_signed: true }).await;
        converted(Ok(answer.map(|answer| answer.number)))
    }

    async fn swap(&mut self, swap: Resource<Swap>, value: Vec<u8>) -> wasmtime::Result<Result<(), atomics::CasError>> {
        let failed = |error: first::Error| Ok(Err(atomics::CasError::StoreError(error.into())));
        let Swap { bucket, key, seen, _memory } = self.table.delete(swap)?;
        let swap = StoreOperation::Swap { seen: seen.map(ByteBuf::from), value: value.into() };
        match self.on_key(bucket.clone(), key.clone(), swap).await.map(|answer| answer.number == 1) {
            Ok(true) => Ok(Ok(())),
            Ok(false) => {
                let again = self.begin_swap(bucket, key).await?;
                Ok(Err(again.map_or_else(atomics::CasError::StoreError, atomics::CasError::CasFailed)))
            }
            Err(error) => failed(error),
        }
    }
}
