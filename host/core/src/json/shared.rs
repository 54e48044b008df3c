//! A part of a received message that can be kept without a copy.

use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct SharedText {
    whole: Arc<String>,
    range: Range<usize>,
}

impl SharedText {
    pub fn new(text: String) -> Self {
        Self { range: 0..text.len(), whole: Arc::new(text) }
    }

    /// Shares `part` if it was borrowed from this text, and copies it if it was not.
    pub fn part(&self, part: &str) -> Self {
        let start = part.as_ptr().addr().wrapping_sub(self.whole.as_ptr().addr());
        if start > self.whole.len() || part.len() > self.whole.len() - start {
            return Self::new(part.to_owned());
        }
        Self { whole: self.whole.clone(), range: start..start + part.len() }
    }

    pub fn get(&self) -> &str {
        &self.whole[self.range.clone()]
    }
}

impl serde::Serialize for SharedText {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.get())
    }
}

impl<'de> serde::Deserialize<'de> for SharedText {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::new)
    }
}
