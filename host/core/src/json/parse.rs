//! Parsing of JSON that a guest or a client wrote.

use super::abridged;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Up to this a float holds every integer.
pub const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// Checks text that did not come as part of a message, before it is parsed into a tree.
///
/// Under one private key serde_json reads a string as more JSON, which nobody has measured. This refuses that key.
pub fn vet(json: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str::<&RawValue>(&abridged(json)).map(drop)
}

/// Parses text that did not come as part of a message. Its caller has measured it.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, serde_json::Error> {
    vet(json)?;
    serde_json::from_str(json)
}

/// A serde error without its position, which means nothing in a part of a message.
pub fn reason(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let reason = text.rsplit_once(" at line ").map_or(text.as_str(), |(reason, _)| reason);
    crate::text::line(reason, 300)
}
