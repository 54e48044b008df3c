use crate::bindings::keyvalue::wasi::keyvalue::{atomics, store};
use crate::{Error, Result};

pub(crate) struct Bucket(store::Bucket);

impl Bucket {
    pub(crate) fn open(name: &str) -> Result<Self> {
        store::open(name).map(Self).map_err(explain)
    }

    pub(crate) fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(key).map_err(explain)
    }

    pub(crate) fn set(&self, key: &str, value: &[u8]) -> Result<()> {
        self.0.set(key, value).map_err(explain)
    }

    pub(crate) fn delete(&self, key: &str) -> Result<()> {
        self.0.delete(key).map_err(explain)
    }

    pub(crate) fn keys(&self) -> Result<Vec<String>> {
        let mut page = self.0.list_keys(None).map_err(explain)?;
        let mut keys = std::mem::take(&mut page.keys);
        while page.cursor.is_some() {
            page = self.0.list_keys(page.cursor).map_err(explain)?;
            keys.append(&mut page.keys);
        }
        Ok(keys)
    }

    pub(crate) fn increment(&self, key: &str, delta: u64) -> Result<u64> {
        atomics::increment(&self.0, key, delta).map_err(explain)
    }
}

fn explain(error: store::Error) -> Error {
    match error {
        store::Error::NoSuchStore => "there is no such bucket".into(),
        store::Error::AccessDenied => "the key-value store is not granted".into(),
        store::Error::Other(message) => message.into(),
    }
}
