//! The key-value store. Whose data it is comes from the call, and never from the request.

use crate::limits::Size;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub const MAX_KEY: usize = 1024;
pub const MAX_VALUE: Size = Size::mib(4);
pub const KEYS_PER_PAGE: u64 = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub struct StoreRequest {
    pub bucket: String,
    pub key: String,
    pub operation: StoreOperation,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum StoreOperation {
    Check,
    Get,
    Put(Option<ByteBuf>),
    Increment { delta: i64, is_signed: bool },
    Swap { seen: Option<ByteBuf>, value: ByteBuf },
    Keys { skip: u32 },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoreAnswer {
    pub value: Option<ByteBuf>,
    /// A counter's new value, or 1 for a swap that was made.
    pub number: i64,
    pub keys: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum StoreFailure {
    #[error("the key-value store is not granted")]
    Denied,
    #[error("the key-value store is full: it holds at most {}, the limit that `keyvalue.quota` sets", Size(*.0))]
    Full(usize),
    #[error("the value is no counter, or the counter would pass 2^63 - 1")]
    NoCounter,
    #[error("a key or a bucket's name holds at most {MAX_KEY} bytes, and a value {MAX_VALUE}")]
    TooLong,
    #[error("the key-value store is unavailable")]
    Down,
}

impl StoreRequest {
    /// The server refuses such a request. A cell does so too, since it might not fit into a frame.
    pub fn is_too_long(&self) -> bool {
        let value = match &self.operation {
            StoreOperation::Put(Some(value)) | StoreOperation::Swap { value, .. } => value.len(),
            _ => 0,
        };
        self.bucket.len().max(self.key.len()) > MAX_KEY || value > MAX_VALUE.0
    }
}
