//! Writes long strings a block at a time. serde_json looks at each byte alone, which took a fifth of a large call.

use serde::{Serialize, Serializer};
use serde_json::Value;
use std::io::{self, Write};

const BLOCK: usize = 32;
const LONG: usize = 8 * BLOCK;

/// A value for an outgoing message. It hands its long strings to [`Formatter`] as bytes, and suits no other.
pub struct Bulk<'a>(pub &'a Value);

impl Serialize for Bulk<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) if text.len() >= LONG => out.serialize_bytes(text.as_bytes()),
            Value::Array(items) => out.collect_seq(items.iter().map(Bulk)),
            Value::Object(members) => out.collect_map(members.iter().map(|(key, value)| (key, Bulk(value)))),
            other => other.serialize(out),
        }
    }
}

pub(super) struct Formatter;

impl serde_json::ser::Formatter for Formatter {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, mut text: &[u8]) -> io::Result<()> {
        out.write_all(b"\"")?;
        loop {
            let (plain, rest) = text.split_at(plain_length(text));
            out.write_all(plain)?;
            let Some((special, rest)) = rest.split_first() else { return out.write_all(b"\"") };
            match special {
                b'"' | b'\\' => out.write_all(&[b'\\', *special]),
                b'\n' => out.write_all(br"\n"),
                b'\r' => out.write_all(br"\r"),
                b'\t' => out.write_all(br"\t"),
                control => write!(out, "\\u{control:04x}"),
            }?;
            text = rest;
        }
    }
}

fn plain_length(text: &[u8]) -> usize {
    let is_special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    // With no early exit inside a block, the compiler uses vector instructions.
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |found, byte| found | is_special(byte));
    let skipped = BLOCK * text.as_chunks().0.iter().take_while(is_plain).count();
    text[skipped..].iter().position(is_special).map_or(text.len(), |at| skipped + at)
}
