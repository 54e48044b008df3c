//! Shared values by key, which live only while somebody uses them.

use ahash::HashMap;
use parking_lot::Mutex;
use std::hash::Hash;
use std::sync::{Arc, Weak};

/// Callers come and go without end, so what is kept for each must not outlast its use.
pub struct WeakMap<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for WeakMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V> WeakMap<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().get(key)?.upgrade()
    }

    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut entries = self.0.lock();
        if let Some(value) = entries.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        // Sweeping only when the table would grow keeps the cost of an insertion constant on average.
        if entries.len() == entries.capacity() {
            entries.retain(|_, value| value.strong_count() > 0);
        }
        let value = Arc::new(make());
        entries.insert(key, Arc::downgrade(&value));
        value
    }
}
