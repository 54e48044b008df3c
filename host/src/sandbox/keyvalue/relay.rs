//! A worker's side of the store: each operation goes to the host.

use super::backend::{Backend, Bucket, StoreError};
use crate::sandbox::broker::{BrokerAnswer, BrokerLink, BrokerRequest, StoreAnswer, StoreFailure, StoreOperation};
use serde_bytes::ByteBuf;
use std::sync::Arc;

async fn ask(
    link: &dyn BrokerLink,
    bucket: String,
    key: String,
    operation: StoreOperation,
) -> Result<StoreAnswer, StoreError> {
    match link.ask(BrokerRequest::Store { bucket, key, operation }).await {
        Some(BrokerAnswer::Store(Ok(answer))) => Ok(answer),
        Some(BrokerAnswer::Store(Err(StoreFailure::Full(quota)))) => Err(StoreError::Full(quota)),
        Some(BrokerAnswer::Store(Err(StoreFailure::NoCounter))) => Err(StoreError::NoCounter),
        Some(BrokerAnswer::Store(Err(StoreFailure::TooLong))) => Err(StoreError::TooLong),
        _ => Err(anyhow::anyhow!("the host's log has the cause").into()),
    }
}

#[async_trait::async_trait]
impl Backend for Arc<dyn BrokerLink> {
    async fn check(&self) -> Result<(), StoreError> {
        ask(&**self, String::new(), String::new(), StoreOperation::Check).await.map(drop)
    }

    async fn get(&self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(ask(&**self, bucket.name, key, StoreOperation::Get).await?.value.map(ByteBuf::into_vec))
    }

    async fn put(&self, bucket: Bucket, key: String, value: Option<Vec<u8>>) -> Result<(), StoreError> {
        ask(&**self, bucket.name, key, StoreOperation::Put(value.map(ByteBuf::from))).await.map(drop)
    }

    async fn increment(&self, bucket: Bucket, key: String, delta: i64, is_signed: bool) -> Result<i64, StoreError> {
        Ok(ask(&**self, bucket.name, key, StoreOperation::Increment { delta, is_signed }).await?.number)
    }

    async fn swap(
        &self,
        bucket: Bucket,
        key: String,
        seen: Option<Vec<u8>>,
        value: Vec<u8>,
    ) -> Result<bool, StoreError> {
        let swap = StoreOperation::Swap { seen: seen.map(ByteBuf::from), value: value.into() };
        Ok(ask(&**self, bucket.name, key, swap).await?.number == 1)
    }

    async fn keys(&self, bucket: Bucket, skip: u32) -> Result<Vec<String>, StoreError> {
        Ok(ask(&**self, bucket.name, String::new(), StoreOperation::Keys { skip }).await?.keys)
    }
}
