//! JavaScript writes half of an emoji that was cut as an escape of its own, which no other language's JSON allows.

use std::borrow::Cow;

const ESCAPE_LENGTH: usize = r"\ud83d".len();

/// Puts U+FFFD in the place of each such half, as JavaScript itself does when it writes UTF-8.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    if !(json.contains(r"\ud") || json.contains(r"\uD")) {
        return mended;
    }
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE_LENGTH)?.strip_prefix(r"\u")?, 16).ok();
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xd800..0xdc00) if matches!(unit_at(at + ESCAPE_LENGTH), Some(0xdc00..0xe000)) => {
                next = at + 2 * ESCAPE_LENGTH;
            }
            Some(0xd800..0xe000) => mended.to_mut().replace_range(at..at + ESCAPE_LENGTH, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    #[test]
    fn any_string_of_javascripts_reads_as_its_lossy_form() {
        let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let unit = proptest::sample::select(&[0x5c_u16, 0x75, 0x64, 0x38, 0xe9, 0xd83d, 0xde00][..]);
        let check = |units: Vec<u16>| {
            let escaped = |unit: &u16| match char::from_u32((*unit).into()) {
                Some('\\') => r"\\".into(),
                Some(plain) => plain.to_string(),
                None => format!(r"\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(escaped).collect::<String>());
            let read: String = serde_json::from_str(&without_lone_surrogates(&json)).unwrap();
            prop_assert_eq!(read, String::from_utf16_lossy(&units));
            Ok(())
        };
        TestRunner::new(config).run(&proptest::collection::vec(unit, 0..12), check).unwrap();
    }
}
