//! Hides a secret that an upstream echoes back.

use super::body::Body;
use crate::config::Settings;
use aho_corasick::{AhoCorasick, BuildError};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use http::{HeaderMap, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Encoders differ in the signs that they leave as they are.
const PERCENT_STYLES: [&AsciiSet; 5] = [
    NON_ALPHANUMERIC,
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~'),
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/'),
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'*'),
    &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'*')
        .remove(b'~')
        .remove(b'!')
        .remove(b'\'')
        .remove(b'(')
        .remove(b')'),
];

/// Overwrites each secret with as many bytes, so that lengths stay true.
pub(super) struct Mask {
    secrets: AhoCorasick,
    /// What takes the place of each pattern. A key gets its stand-in, so that a link to the next page still works.
    covers: Vec<String>,
    held: Vec<u8>,
}

/// The secret as it is, in Base64 and in JSON, and each of those in a URL.
fn forms_of(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let json = &json[1..json.len() - 1];
    let mut forms = vec![secret.to_owned(), json.to_owned(), json.replace('/', "\\/")];
    // The JSON libraries of Go, of Java's Gson and of .NET also escape these signs.
    for signs in ["<>&", "<>&='", "<>&+'`"] {
        let escaped =
            |sign: char| if signs.contains(sign) { format!("\\u{:04x}", u32::from(sign)) } else { sign.into() };
        forms.push(json.chars().map(escaped).collect());
    }
    // The secret may start at any of three places in a group. The digits that it shares with its neighbours are left.
    for before in 0..3 {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..before], secret.as_bytes()].concat());
        let own = &encoded[(before * 4).div_ceil(3)..(before + secret.len()) * 4 / 3];
        forms.extend([own.to_owned(), own.replace('+', "-").replace('/', "_"), own.replace('/', "\\/")]);
    }
    let in_urls = |form: &String| PERCENT_STYLES.map(|style| utf8_percent_encode(form, style).to_string());
    forms.extend(forms.iter().flat_map(in_urls).collect::<Vec<_>>());
    forms.extend([secret.replace(' ', "+"), secret.bytes().map(|byte| format!("%{byte:02X}")).collect()]);
    forms.sort();
    forms.dedup();
    forms
}

impl Mask {
    /// There is none for a component without secrets.
    pub(super) fn of(settings: &Settings) -> Option<Result<Self, BuildError>> {
        let headers = settings.secrets.iter().map(|header| (header.secret.expose(), None));
        let keys = settings.keys.iter().map(|key| (key.secret.expose(), Some(key.stand_in.as_str())));
        (settings.secrets.len() + settings.keys.len() > 0).then(|| Self::new(headers.chain(keys)))
    }

    fn new<'a>(secrets: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Result<Self, BuildError> {
        let (mut patterns, mut covers) = (Vec::new(), Vec::new());
        for (secret, stand_in) in secrets {
            for form in forms_of(secret) {
                covers.push(stand_in.filter(|_| form == secret).map_or_else(|| "*".repeat(form.len()), String::from));
                patterns.push(form);
            }
        }
        // Whatever the case: header names come back in lower case.
        let mut builder = AhoCorasick::builder();
        let secrets = builder.ascii_case_insensitive(true).kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA));
        Ok(Self { secrets: secrets.build(patterns)?, covers, held: Vec::new() })
    }

    pub(super) fn body(self, body: Body) -> Body {
        let pieces = stream::try_unfold((body, Some(self)), async |(mut body, mask)| {
            let Some(mut mask) = mask else { return Ok(None) };
            Ok(Some(match body.try_next().await? {
                Some(chunk) => (mask.chunk(&chunk), (body, Some(mask))),
                None => (mask.end(), (body, None)),
            }))
        });
        pieces.try_filter(|piece| future::ready(!piece.is_empty())).boxed()
    }

    pub(super) fn headers(&self, headers: &HeaderMap) -> HeaderMap {
        let clean = headers.iter().filter(|(name, _)| !self.secrets.is_match(name.as_str()));
        let masked = clean.filter_map(|(name, value)| {
            Some((name.clone(), HeaderValue::from_bytes(&self.masked(value.as_bytes())).ok()?))
        });
        masked.collect()
    }

    /// The bytes that are safe to pass on once `chunk` has arrived.
    fn chunk(&mut self, chunk: &[u8]) -> Bytes {
        self.held.extend_from_slice(chunk);
        self.held = self.masked(&self.held);
        // Always as much. To hold back only what starts a secret would let a guest guess it byte by byte.
        // But no secret has a line break, and a stream of events must not be held up at the end of one.
        let after_lines = memchr::memrchr(b'\n', &self.held).map_or(0, |place| place + 1);
        let tail = self.held.split_off(after_lines.max(self.held.len().saturating_sub(self.secrets.max_pattern_len())));
        std::mem::replace(&mut self.held, tail).into()
    }

    fn end(self) -> Bytes {
        self.held.into()
    }

    fn masked(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = bytes.to_vec();
        for found in self.secrets.find_overlapping_iter(bytes) {
            masked[found.range()].copy_from_slice(self.covers[found.pattern().as_usize()].as_bytes());
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_chunks_split_it() {
        let body = b"s3cret and s3cret, s3cre t, s3cret";
        for size in 1..=body.len() {
            let mut mask = Mask::new([("s3cret", None)]).unwrap();
            let mut seen: Vec<u8> = body.chunks(size).flat_map(|chunk| mask.chunk(chunk)).collect();
            seen.extend(mask.end());
            assert_eq!(seen, b"****** and ******, s3cre t, ******");
        }
    }

    #[test]
    fn the_forms_of_common_encoders_are_masked() {
        let mask = Mask::new([("Xk9!mQ@v+L7==", None)]).unwrap();
        for form in ["Xk9!mQ%40v%2BL7%3D%3D", r"Xk9!mQ@v+L7\u003d\u003d", r"Xk9!mQ@v\u002BL7=="] {
            assert_eq!(mask.masked(form.as_bytes()), "*".repeat(form.len()).as_bytes());
        }
    }

    #[test]
    fn no_encoding_of_a_secret_can_be_decoded_again_whatever_surrounds_it() {
        use proptest::test_runner::{Config, RngSeed, TestRunner};
        let mut runner =
            TestRunner::new(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() });
        let cases = ("[!-)+-~]{12,40}", "[a-z:]{0,7}", "[a-z:]{0,7}");
        let check = |(secret, before, after): (String, String, String)| {
            let (mask, text) = (Mask::new([(&*secret, None)]).unwrap(), format!("{before}{secret}{after}"));
            let base64 = base64::prelude::BASE64_STANDARD.encode(&text);
            let in_form = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            for encoded in [in_form(&text), in_form(&base64), base64, serde_json::json!(text).to_string()] {
                let hidden = mask.masked(encoded.as_bytes()).iter().filter(|byte| **byte == b'*').count();
                proptest::prop_assert!(hidden >= secret.len(), "{encoded}");
            }
            Ok(())
        };
        runner.run(&cases, check).unwrap();
    }
}
