//! The id of a request.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use std::sync::Arc;

/// A string or an integer, kept as JSON text: `42` is not `"42"`, and no integer is rounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id(Arc<str>);

impl Id {
    pub const MAX_LEN: usize = 1024;

    pub fn parse(json: &str) -> Option<Self> {
        if json.len() > Self::MAX_LEN {
            return None;
        }
        let digits = json.strip_prefix('-').unwrap_or(json);
        if matches!(digits.as_bytes(), [b'0'] | [b'1'..=b'9', ..]) && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(Self(json.into()));
        }
        // One spelling for each string, so that a cancellation finds its request.
        let text: String = serde_json::from_str(json).ok()?;
        Some(Self(serde_json::to_string(&text).ok()?.into()))
    }

    pub fn json(&self) -> &str {
        &self.0
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}
