//! JSON text that is measured before it is parsed, and shared instead of copied.

mod strings;

pub use strings::{ABRIDGED, abridged, plain_length};

use serde_json::value::RawValue;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use strings::end_of_string;

/// The deepest JSON that the host handles. serde_json gives up at 128, and replies add a few levels.
pub const MAX_DEPTH: usize = 120;
/// Up to this a float holds every integer.
pub const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// How deep and how wide some JSON text is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub depth: usize,
    /// At least the number of values and keys.
    pub nodes: usize,
}

impl Shape {
    /// Measures in one pass and constant memory. The text need not be valid.
    pub fn of(json: &[u8]) -> Self {
        let (mut shape, mut depth, mut at) = (Self { depth: 0, nodes: 1 }, 0usize, 0);
        while let Some(byte) = json.get(at) {
            at += 1;
            match byte {
                b'"' => at = end_of_string(json, at),
                b'{' | b'[' => {
                    depth += 1;
                    shape = Self { depth: shape.depth.max(depth), nodes: shape.nodes + 1 };
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' | b':' => shape.nodes += 1,
                _ => {}
            }
        }
        shape
    }

    /// About what the nodes cost once parsed: `[0,0,0]` grows forty-fold.
    pub fn parsed_size(self) -> usize {
        self.nodes.saturating_mul(size_of::<serde_json::Value>())
    }
}

/// Checks text that did not come as part of a message, before it is parsed into a tree.
///
/// Under one private key serde_json reads a string as more JSON, which no [`Shape`] has measured. This refuses that key.
pub fn vet(json: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str::<&RawValue>(&abridged(json)).map(drop)
}

/// The members of an object, in text that is known to be JSON. Unlike a parser it leaps over strings.
pub fn members(object: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut rest = object.trim_ascii_start().strip_prefix('{').unwrap_or_default();
    std::iter::from_fn(move || {
        let (key, value) = (take_value(&mut rest)?, take_value(&mut rest)?);
        Some((string(key).unwrap_or_default(), value))
    })
}

/// The text of a string, in a value that is known to be JSON.
pub fn string(json: &str) -> Result<Cow<'_, str>, serde_json::Error> {
    let inner = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let plain = inner.filter(|inner| inner.bytes().all(|byte| byte != b'\\'));
    plain.map_or_else(|| serde_json::from_str(json), |plain| Ok(plain.into()))
}

/// Takes a key or a value, and the mark that ends it.
fn take_value<'a>(json: &mut &'a str) -> Option<&'a str> {
    let (mut depth, mut at) = (0usize, 0);
    loop {
        at += 1;
        match json.as_bytes().get(at - 1)? {
            b'"' => at = end_of_string(json.as_bytes(), at),
            b',' | b':' | b'}' if depth == 0 => break,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let value = json[..at - 1].trim_ascii();
    *json = &json[at..];
    Some(value)
}

/// A part of a received message.
#[derive(Clone, Debug)]
pub struct Slice {
    whole: Arc<String>,
    range: Range<usize>,
}

impl Slice {
    pub fn new(text: String) -> Self {
        Self { range: 0..text.len(), whole: Arc::new(text) }
    }

    /// `part` must have been borrowed from this slice.
    pub fn part(&self, part: &str) -> Self {
        let start = part.as_ptr().addr() - self.whole.as_ptr().addr();
        Self { whole: self.whole.clone(), range: start..start + part.len() }
    }

    pub fn get(&self) -> &str {
        &self.whole[self.range.clone()]
    }
}

/// A serde error without its position, which means nothing in a part of a message.
pub fn reason(error: &serde_json::Error) -> String {
    let text = error.to_string();
    crate::text::line(text.rsplit_once(" at line ").map_or(&text, |(reason, _)| reason), 300)
}
