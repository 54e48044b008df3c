//! One call's use of the store.

use super::backend::{Backend, Bucket, StoreError};
use crate::services::Grantee;
use serde_bytes::ByteBuf;
use std::sync::Arc;
use tokio::sync::Mutex;
use toolcell_core::services::store::{StoreAnswer, StoreFailure, StoreOperation, StoreRequest};
use toolcell_core::{Lacking, Remedy};

pub(in crate::services) struct StoreService {
    grantee: Grantee,
    backend: Arc<dyn Backend>,
    /// A guest has one operation open at a time. A worker must not crowd out others with more.
    turn: Mutex<()>,
}

impl StoreService {
    pub(in crate::services) fn new(grantee: Grantee, backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { grantee, backend, turn: Mutex::default() })
    }

    pub(in crate::services) async fn serve(
        self: Arc<Self>,
        request: StoreRequest,
    ) -> Result<StoreAnswer, StoreFailure> {
        let Grantee { scope, settings, .. } = &self.grantee;
        let Some(grant) = &settings.keyvalue else {
            scope.usage.deny("the key-value store", Remedy::offer(Lacking::Store));
            return Err(StoreFailure::Denied);
        };
        if request.is_too_long() {
            return Err(StoreFailure::TooLong);
        }
        let _turn = self.turn.lock().await;
        let bucket = Bucket::new(&scope.policy.name, scope.caller.as_deref(), grant, request.bucket);
        apply(&*self.backend, bucket, request.key, request.operation).await.map_err(|error| match error {
            StoreError::Full(quota) => StoreFailure::Full(quota),
            StoreError::NoCounter => StoreFailure::NoCounter,
            StoreError::Down(cause) => {
                tracing::error!("{}: {cause:#}", StoreFailure::Down);
                StoreFailure::Down
            }
        })
    }
}

async fn apply(
    store: &dyn Backend,
    bucket: Bucket,
    key: String,
    operation: StoreOperation,
) -> Result<StoreAnswer, StoreError> {
    let mut answer = StoreAnswer::default();
    match operation {
        StoreOperation::Check => store.check().await?,
        StoreOperation::Get => answer.value = store.get(bucket, key).await?.map(ByteBuf::from),
        StoreOperation::Put(value) => store.put(bucket, key, value.map(ByteBuf::into_vec)).await?,
        StoreOperation::Increment { delta, is_signed } => {
            answer.number = store.increment(bucket, key, delta, is_signed).await?
        }
        StoreOperation::Swap { seen, value } => {
            answer.number = store.swap(bucket, key, seen.map(ByteBuf::into_vec), value.into_vec()).await?.into();
        }
        StoreOperation::Keys { skip } => answer.keys = store.keys(bucket, skip).await?,
    }
    Ok(answer)
}
