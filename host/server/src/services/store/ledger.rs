//! The host's own entries in the store: tasks and approvals. All replicas see them, and each expires by itself.

use super::backend::{Backend, LedgerOperation};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Ledger(pub(in crate::services) Arc<dyn Backend>);

/// The log has the cause, which can name a path or an address of the host's.
#[derive(Debug, thiserror::Error)]
#[error("the server's key-value store cannot be used; its log says why")]
pub(crate) struct StoreDown;

impl Ledger {
    pub(crate) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreDown> {
        self.apply(key, LedgerOperation::Get).await
    }

    pub(crate) async fn put(&self, key: &str, value: impl Into<Arc<[u8]>>, ttl: Duration) -> Result<(), StoreDown> {
        self.apply(key, LedgerOperation::Put { value: value.into(), ttl, replaces: true }).await.map(drop)
    }

    /// Leaves an entry that is there already as it is.
    pub(crate) async fn put_new(&self, key: &str, value: impl Into<Arc<[u8]>>, ttl: Duration) -> Result<(), StoreDown> {
        self.apply(key, LedgerOperation::Put { value: value.into(), ttl, replaces: false }).await.map(drop)
    }

    /// Removes the entry. Of all who try that at once, only one gets its value.
    pub(crate) async fn take(&self, key: &str) -> Result<Option<Vec<u8>>, StoreDown> {
        self.apply(key, LedgerOperation::Take).await
    }

    /// Each operation is safe to repeat, so a connection that has broken since the last one costs nothing.
    async fn apply(&self, key: &str, operation: LedgerOperation) -> Result<Option<Vec<u8>>, StoreDown> {
        let mut answer = self.0.on_ledger(key.to_owned(), operation.clone()).await;
        if answer.is_err() && self.0.check().await.is_ok() {
            answer = self.0.on_ledger(key.to_owned(), operation).await;
        }
        answer.map_err(|cause| {
            tracing::error!("the key-value store cannot hold a task or an approval: {:#}", anyhow::Error::from(cause));
            StoreDown
        })
    }
}
