//! What a place to keep the data must do.

use crate::config::{Config, KeyValueGrant};
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::ComponentName;

/// What an entry counts for beside its bucket's name, key and value, so that empty ones are not free.
pub(super) const ENTRY_OVERHEAD: usize = 64;

#[derive(Clone)]
pub(in crate::services) struct Bucket {
    /// `COMPONENT/CALLER`, or `COMPONENT/*` if shared. A quota applies to one space. Stored data hangs on it.
    pub(super) space: String,
    pub(super) name: String,
    pub(super) quota: usize,
}

impl Bucket {
    pub(super) fn new(component: &ComponentName, caller: Option<&str>, grant: &KeyValueGrant, name: String) -> Self {
        let caller = if grant.shared { "*" } else { caller.unwrap_or("anonymous") };
        Self { space: format!("{component}/{caller}"), name, quota: grant.quota.0 }
    }

    pub(super) fn overhead(&self, key: &str) -> usize {
        ENTRY_OVERHEAD + self.name.len() + key.len()
    }
}

#[derive(Debug, thiserror::Error)]
pub(in crate::services) enum StoreError {
    /// The number is the quota, in bytes.
    #[error("the quota is used up")]
    Full(usize),
    #[error("the value is no counter")]
    NoCounter,
    #[error(transparent)]
    Down(#[from] anyhow::Error),
}

/// What can be done with one of the host's own entries, which no guest can name.
#[derive(Clone)]
pub(in crate::services) enum LedgerOperation {
    Get,
    Put { value: Arc<[u8]>, ttl: Duration, replaces: bool },
    Take,
}

/// A backend connects on first use, and again after a failure. Each operation is atomic.
#[async_trait::async_trait]
pub(in crate::services) trait Backend: Send + Sync {
    /// Takes a new address or password from an edit of the config.
    fn follow(&self, _config: &Config) {}
    /// Connects, or finds that the connection still works.
    async fn check(&self) -> Result<(), StoreError>;
    async fn get(&self, bucket: Bucket, key: String) -> Result<Option<Vec<u8>>, StoreError>;
    /// `None` deletes.
    async fn put(&self, bucket: Bucket, key: String, value: Option<Vec<u8>>) -> Result<(), StoreError>;
    /// Unless `is_signed`, a negative number is no counter.
    async fn increment(&self, bucket: Bucket, key: String, delta: i64, is_signed: bool) -> Result<i64, StoreError>;
    /// Stores the value if the entry is still as it was `seen`, and says whether it was.
    async fn swap(
        &self,
        bucket: Bucket,
        key: String,
        seen: Option<Vec<u8>>,
        value: Vec<u8>,
    ) -> Result<bool, StoreError>;
    /// One page, in order.
    async fn keys(&self, bucket: Bucket, skip: u32) -> Result<Vec<String>, StoreError>;
    /// Gives the value that was read or taken.
    async fn on_ledger(&self, key: String, operation: LedgerOperation) -> Result<Option<Vec<u8>>, StoreError>;
}
