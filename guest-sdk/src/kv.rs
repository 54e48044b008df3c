//! Data that outlives a call. Needs the `keyvalue` grant.

use crate::{Result, host};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A set of keys with values, private to this component and, by default, to the caller.
pub struct Bucket(host::Bucket);

impl Bucket {
    /// Opens the bucket with this name, which need not exist yet.
    pub fn open(name: &str) -> Result<Self> {
        host::Bucket::open(name).map(Self)
    }

    /// The bytes under `key`.
    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(key)
    }

    /// Stores bytes under `key`.
    pub fn set(&self, key: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.0.set(key, value.as_ref())
    }

    /// The value that [`Bucket::set_json`] stored under `key`.
    pub fn get_json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.get(key)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    /// Stores a value as JSON under `key`.
    pub fn set_json(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.set(key, serde_json::to_vec(value)?)
    }

    /// Removes `key`, if it is there.
    pub fn delete(&self, key: &str) -> Result<()> {
        self.0.delete(key)
    }

    /// Every key, in order.
    pub fn keys(&self) -> Result<Vec<String>> {
        self.0.keys()
    }

    /// Adds to a counter in one step, whatever other calls do, and gives its new value.
    pub fn increment(&self, key: &str, delta: u64) -> Result<u64> {
        self.0.increment(key, delta)
    }
}
