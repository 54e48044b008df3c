//! The host's side of the store for a call in a worker. Whose data it is comes from the call, and never from the worker.

use super::backend::{Backend, Bucket, MAX_KEY, MAX_VALUE, StoreError};
use crate::sandbox::broker::{StoreAnswer, StoreFailure, StoreOperation};
use crate::sandbox::{CallScope, Remedy};
use serde_bytes::ByteBuf;

pub async fn serve_store_request(
    scope: &CallScope,
    bucket: String,
    key: String,
    operation: StoreOperation,
) -> Result<StoreAnswer, StoreFailure> {
    let policy = &scope.policy;
    let Some(grant) = &policy.settings.keyvalue else {
        scope.access.deny("the key-value store", Remedy::grant("keyvalue = true"));
        return Err(StoreFailure::Down);
    };
    let bucket = Bucket::new(&policy.name, scope.caller.as_deref(), grant, bucket);
    apply(&*policy.store, bucket, key, operation).await.map_err(|failure| match &failure {
        StoreError::Full(quota) => StoreFailure::Full(*quota),
        StoreError::NoCounter => StoreFailure::NoCounter,
        StoreError::TooLong => StoreFailure::TooLong,
        StoreError::Down(cause) => {
            tracing::error!("{failure}: {cause:#}");
            StoreFailure::Down
        }
    })
}

async fn apply(
    store: &dyn Backend,
    bucket: Bucket,
    key: String,
    operation: StoreOperation,
) -> Result<StoreAnswer, StoreError> {
    if bucket.name.len().max(key.len()) > MAX_KEY {
        return Err(StoreError::TooLong);
    }
    let checked =
        |value: ByteBuf| if value.len() > MAX_VALUE.0 { Err(StoreError::TooLong) } else { Ok(value.into_vec()) };
    let mut answer = StoreAnswer::default();
    match operation {
        StoreOperation::Check => store.check().await?,
        StoreOperation::Get => answer.value = store.get(bucket, key).await?.map(ByteBuf::from),
        StoreOperation::Put(value) => store.put(bucket, key, value.map(checked).transpose()?).await?,
        StoreOperation::Increment { delta, is_signed } => {
            answer.number = store.increment(bucket, key, delta, is_signed).await?
        }
        StoreOperation::Swap { seen, value } => {
            answer.number = store.swap(bucket, key, seen.map(ByteBuf::into_vec), checked(value)?).await?.into();
        }
        StoreOperation::Keys { skip } => answer.keys = store.keys(bucket, skip).await?,
    }
    Ok(answer)
}
