//! Decodes a long string where it lies. A parser would copy it, and every page of a copy is fresh from the system.
//!
//! Without this, the benchmark's echo of 4 MiB takes over a third longer.

use std::ops::Range;

/// Shorter JSON is not worth a look.
const LONG: usize = 16 * 1024;

/// The member of a JSON object whose value is a string of more than half its length. The ranges leave the quotes out.
pub(crate) struct LongText {
    key: Range<usize>,
    text: Range<usize>,
}

impl LongText {
    pub(crate) fn find(json: &str) -> Option<Self> {
        let half = Some(json.len() / 2).filter(|_| json.len() >= LONG)?;
        let (mut at, mut depth, mut key) = (0, 0, 0..0);
        while at < half {
            at += 1;
            match json.as_bytes()[at - 1] {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'"' => {
                    let text = at..closing_quote(json.as_bytes(), at)?;
                    if text.len() > half {
                        let is_value = json.get(key.end + 1..at - 1)?.trim_ascii() == ":";
                        return (depth == 1 && is_value).then_some(Self { key, text });
                    }
                    (at, key) = (text.end + 1, text);
                }
                _ => {}
            }
        }
        None
    }

    pub(crate) fn key<'a>(&self, json: &'a str) -> &'a str {
        &json[self.key.clone()]
    }

    /// The object with an empty string in its place.
    pub(crate) fn emptied(&self, json: &str) -> String {
        [&json[..self.text.start], &json[self.text.end..]].concat()
    }

    /// `None` if it has an escape that JSON does not allow.
    #[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
    pub(crate) fn take(self, mut json: String) -> Option<String> {
        json.truncate(self.text.end);
        let mut read = self.text.start;
        if position(&json.as_bytes()[read..], b'\\').is_none() {
            json.drain(..read);
            return Some(json);
        }
        // No character is longer than its escape, so the writing never overtakes the reading.
        let (mut bytes, mut written) = (json.into_bytes(), 0);
        while let Some(plain) = position(&bytes[read..], b'\\') {
            bytes.copy_within(read..read + plain, written);
            let (character, length) = unescape(&bytes[read + plain..])?;
            written += plain + character.encode_utf8(&mut bytes[written + plain..]).len();
            read += plain + length;
        }
        bytes.drain(written..read);
        String::from_utf8(bytes).ok()
    }
}

#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
fn closing_quote(json: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    loop {
        at += position(&json[at..], b'"')?;
        if json[start..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return Some(at);
        }
        at += 1;
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &[u8]) -> Option<(char, usize)> {
    let character = match *text.get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        same @ (b'"' | b'\\' | b'/') => same.into(),
        _ => {
            let unit = |escape: &[u8; 6]| {
                let mut digits = escape.strip_prefix(br"\u")?.iter().map(|digit| char::from(*digit).to_digit(16));
                digits.try_fold(0, |unit, digit| Some(unit << 4 | digit? as u16))
            };
            let character = char::decode_utf16(text.as_chunks().0.iter().map_while(unit)).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

/// Its callers enable the feature too, so that it can be inlined.
#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
#[inline]
fn position(text: &[u8], wanted: u8) -> Option<usize> {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_splat, u64x2};
    // Each turn of a loop also checks the call's time, so a turn takes four vectors.
    let (blocks, rest) = text.as_chunks::<64>();
    for (index, block) in blocks.iter().enumerate() {
        let mut found = 0;
        for (quarter, bytes) in block.as_chunks().0.iter().enumerate() {
            let bytes = u128::from_le_bytes(*bytes);
            let equal = u8x16_eq(u64x2(bytes as u64, (bytes >> 64) as u64), u8x16_splat(wanted));
            found |= u64::from(u8x16_bitmask(equal)) << (16 * quarter);
        }
        if found != 0 {
            return Some(64 * index + found.trailing_zeros() as usize);
        }
    }
    rest.iter().position(|byte| *byte == wanted).map(|at| 64 * blocks.len() + at)
}

#[cfg(not(target_arch = "wasm32"))]
fn position(text: &[u8], wanted: u8) -> Option<usize> {
    text.iter().position(|byte| *byte == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const ESCAPED: &str = r#"([a é😀]{0,40}|\\["\\/bfnrt]|\\u(00e9|20AC|0000|d83d\\ude00)){0,12}"#;

    fn padding() -> String {
        "x".repeat(LONG)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_is_what_a_parser_reads(other in ESCAPED, start in ESCAPED, end in ESCAPED, flaw in r"(|||\\ud83d|\\ude00|\\x|\\u12)") {
            let object = |text: &str| format!(r#"{{"a":[{{"b":"{other}"}}], "text" : "{text}","c":"{other}"}}"#);
            let json = object(&format!("{start}{}{flaw} {end}", padding()));
            let expected = serde_json::from_str::<serde_json::Value>(&json).ok();
            let long = LongText::find(&json).unwrap();
            prop_assert_eq!((long.key(&json), long.emptied(&json)), ("text", object("")));
            let taken = long.take(json);
            prop_assert_eq!(taken.as_deref(), expected.as_ref().and_then(|object| object["text"].as_str()));
        }
    }

    #[test]
    fn a_key_or_a_deeper_string_is_left_to_the_parser() {
        for json in [r#"{"a":"text","$":1}"#, r#"{"$":"text"}"#, r#"{"a":{"text":"$"}}"#, r#"{"text":["$"]}"#] {
            assert!(LongText::find(&json.replace('$', &padding())).is_none(), "{json}");
        }
    }
}
