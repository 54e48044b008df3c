//! Hides a secret that an upstream echoes back.

use aho_corasick::AhoCorasick;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};

/// Overwrites each secret with as many `*`, so that lengths stay true.
pub(super) struct Mask {
    secrets: AhoCorasick,
    held: Vec<u8>,
}

impl Mask {
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, aho_corasick::BuildError> {
        // Whatever the case: header names come back in lower case.
        let secrets = AhoCorasick::builder().ascii_case_insensitive(true).build(secrets)?;
        Ok(Self { secrets, held: Vec::new() })
    }

    pub(super) fn headers(&self, headers: &HeaderMap) -> HeaderMap {
        let clean = headers.iter().filter(|(name, _)| !self.secrets.is_match(name.as_str()));
        let masked = clean.filter_map(|(name, value)| {
            Some((name.clone(), HeaderValue::from_bytes(&self.masked(value.as_bytes())).ok()?))
        });
        masked.collect()
    }

    /// The bytes that are safe to pass on once `chunk` has arrived.
    pub(super) fn chunk(&mut self, chunk: &[u8]) -> Bytes {
        self.held.extend_from_slice(chunk);
        self.held = self.masked(&self.held);
        // Always as much. To hold back only what starts a secret would let a guest guess it byte by byte.
        let tail = self.held.split_off(self.held.len().saturating_sub(self.secrets.max_pattern_len()));
        std::mem::replace(&mut self.held, tail).into()
    }

    pub(super) fn end(self) -> Bytes {
        self.held.into()
    }

    fn masked(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = bytes.to_vec();
        self.secrets.find_overlapping_iter(bytes).for_each(|found| masked[found.range()].fill(b'*'));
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
            let mut mask = Mask::new(["s3cret"]).unwrap();
            let mut seen: Vec<u8> = body.chunks(size).flat_map(|chunk| mask.chunk(chunk)).collect();
            seen.extend(mask.end());
            assert_eq!(seen, b"****** and ******, s3cre t, ******");
        }
    }
}
