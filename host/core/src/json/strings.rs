//! Finds its way through JSON strings a block at a time. serde_json looks at each byte alone.
//!
//! The tests on a block have no branch and no early exit, so that the compiler uses vector instructions.

use std::borrow::Cow;

const BLOCK: usize = 32;
/// A string that [`abridged`] has cut is longer than this, also once decoded.
pub const ABRIDGED: usize = 2048;
/// An escape takes up to six bytes for one.
const KEPT: usize = 8 * ABRIDGED;

/// A large text with the middle of each long string left out.
///
/// It has the same shape and is as valid, and serde_json has little left to read. Without this, the benchmark's echo
/// of 4 MiB full of escapes takes two fifths longer.
pub fn abridged(json: &str) -> Cow<'_, str> {
    if json.len() <= crate::lane::LARGE {
        return json.into();
    }
    let (bytes, mut short, mut copied, mut at) = (json.as_bytes(), String::new(), 0, 0);
    while let Some(quote) = memchr::memchr(b'"', &bytes[at..]) {
        let start = at + quote + 1;
        let end = end_of_valid(bytes, start);
        if end - start > 2 * KEPT {
            short.push_str(&json[copied..end_of_valid(&bytes[..json.ceil_char_boundary(start + KEPT)], start)]);
            copied = end;
        }
        at = end_of_string(bytes, end);
    }
    if copied == 0 { json.into() } else { (short + &json[copied..]).into() }
}

/// The place after the quote that closes a string. `start` is inside it, and not inside an escape.
pub(super) fn end_of_string(json: &[u8], start: usize) -> usize {
    let mut at = start;
    while let Some(quote) = memchr::memchr(b'"', &json[at..]) {
        if !ends_in_escape(&json[start..at + quote]) {
            return at + quote + 1;
        }
        at = skip_blocks(json, at + quote + 1, may_close);
    }
    json.len()
}

/// How many bytes come before the first that a string cannot hold as it is.
pub fn plain_length(text: &[u8]) -> usize {
    // The flip puts the quote next to the control characters, which saves a comparison.
    let is_special = |byte: &u8| (*byte ^ 2 <= b'"' ^ 2) | (*byte == b'\\');
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |found, byte| found | is_special(byte));
    let skipped = BLOCK * text.as_chunks().0.iter().take_while(is_plain).count();
    let (halves, rest) = text[skipped..].as_chunks::<16>();
    let marks =
        halves.iter().map(|half| u128::from_le_bytes(half.map(|byte| if is_special(&byte) { u8::MAX } else { 0 })));
    match marks.enumerate().find(|(_, marks)| *marks != 0) {
        Some((half, marks)) => skipped + 16 * half + marks.trailing_zeros() as usize / 8,
        None => text.len() - rest.len() + rest.iter().take_while(|byte| !is_special(byte)).count(),
    }
}

/// At least the length of `text` as the content of a JSON string.
pub fn escaped_length(text: &str) -> usize {
    let added = |byte: &u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        _ => 5 * u8::from(*byte < b' '),
    };
    // A block's sum fits a byte, so that many lanes share one vector.
    let sum = |block: &[u8]| usize::from(block.iter().map(added).sum::<u8>());
    let (blocks, rest) = text.as_bytes()[plain_length(text.as_bytes())..].as_chunks::<BLOCK>();
    text.len() + blocks.iter().map(|block| sum(block)).sum::<usize>() + sum(rest)
}

/// The end of a string's content from `at` on, or its first flaw or surrogate.
fn end_of_valid(json: &[u8], mut at: usize) -> usize {
    let is_unusual = |earlier: u8, last: u8, byte: u8| {
        let is_usual_escape = b"\"\\nrt".iter().fold(false, |found, usual| found | (byte == *usual));
        (byte < b' ') | may_close(earlier, last, byte) | ((last == b'\\') & !is_usual_escape)
    };
    loop {
        at += plain_length(&json[at..]);
        at += match json[at..] {
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', b'd' | b'D', b'8'..=b'f', ..] => return at,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return at,
        };
        let end = skip_blocks(json, at, is_unusual);
        at = end - usize::from(ends_in_escape(&json[at..end]));
    }
}

fn may_close(earlier: u8, last: u8, byte: u8) -> bool {
    (byte == b'"') & ((last != b'\\') | (earlier == b'\\'))
}

fn ends_in_escape(content: &[u8]) -> bool {
    content.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// Moves on from the end of an escape, over the blocks where no byte `matters`, seen with the two before it.
fn skip_blocks(json: &[u8], mut at: usize, matters: impl Fn(u8, u8, u8) -> bool) -> usize {
    while let Some(block) = json[at - 2..].first_chunk::<{ BLOCK + 2 }>()
        && !(0..BLOCK).fold(false, |found, i| found | matters(block[i], block[i + 1], block[i + 2]))
    {
        at += BLOCK;
    }
    at
}
