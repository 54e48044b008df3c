//! The variables that last as long as a plug-in's instance.

use ahash::HashMap;

/// Extism has this limit too.
const MAX_SIZE: usize = 1 << 20;
/// What a variable costs beside its bytes.
const OVERHEAD: usize = 48;

#[derive(Default)]
pub(crate) struct Variables {
    values: HashMap<Vec<u8>, Vec<u8>>,
    size: usize,
}

impl Variables {
    pub(crate) fn get(&self, key: &[u8]) -> Option<&Vec<u8>> {
        self.values.get(key)
    }

    /// With no `value` it removes the variable.
    pub(crate) fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) -> Result<(), &'static str> {
        let size_of = |value: Option<&Vec<u8>>| value.map_or(0, |value| key.len() + value.len() + OVERHEAD);
        let size = self.size - size_of(self.get(&key)) + size_of(value.as_ref());
        if size > MAX_SIZE {
            return Err("its variables would hold more than 1 MiB; grant it `keyvalue` for more");
        }
        self.size = size;
        match value {
            Some(value) => self.values.insert(key, value),
            None => self.values.remove(&key),
        };
        Ok(())
    }
}
