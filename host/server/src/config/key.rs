//! `only-to`: a variable whose value the guest never sees. It gets a stand-in, which the host swaps in its requests.

use super::{HttpGrant, SecretHeader};
use anyhow::{Result, bail, ensure};
use http::HeaderName;
use toolcell_core::{Digest, Origin, Secret};

/// A longer word is not taken for a mark of the key's issuer.
const MAX_PREFIX_WORD: usize = 8;
/// A prefix is shown only if at least this much is left to hide.
const MIN_HIDDEN: usize = 16;
/// These issuers put no separator after their mark.
const KNOWN_PREFIXES: [&str; 4] = ["AIza", "AKIA", "ASIA", "eyJ"];

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub variable: String,
    pub origins: Vec<Origin>,
    pub place: KeyPlace,
    pub secret: Secret,
    pub stand_in: String,
}

/// The one place in a request where a stand-in is swapped. A guest that could choose would pick one that is echoed.
#[derive(Clone, Debug, PartialEq)]
pub enum KeyPlace {
    Header(HeaderName),
    Query(String),
}

impl Key {
    /// Refuses what a secret header would be refused for.
    pub(super) fn new(
        variable: &str,
        origins: &[Origin],
        (header, query): (Option<&str>, Option<&str>),
        secret: Secret,
        grants: &[HttpGrant],
    ) -> Result<Self> {
        ensure!(!origins.is_empty(), "`only-to` is empty; name the origin that may get the key");
        let header_name = header.unwrap_or("authorization");
        for origin in origins {
            SecretHeader::new(grants, origin.clone(), header_name, "", secret.clone())?;
        }
        let place = match (header, query) {
            (Some(_), Some(_)) => bail!("a key goes in one place; give one of `header` and `query`"),
            (_, Some("")) => bail!("`query` is empty; name the parameter that carries the key"),
            (_, Some(parameter)) => KeyPlace::Query(parameter.into()),
            (_, None) => KeyPlace::Header(header_name.parse()?),
        };
        let stand_in = stand_in(variable, secret.expose());
        Ok(Self { variable: variable.into(), origins: origins.into(), place, secret, stand_in })
    }
}

/// Servers check a key's prefix, length and alphabet, so the stand-in has those. It depends on nothing else of the key,
/// and so gives the guest no way to test a guess. It is the same at each start, as a server may store it.
fn stand_in(variable: &str, key: &str) -> String {
    let (prefix, rest) = key.split_at(prefix_length(key));
    let is_hex = rest.chars().filter(char::is_ascii_alphanumeric).all(|letter| letter.is_ascii_hexdigit());
    let classes = [('0'..='9', 10), ('a'..='z', if is_hex { 6 } else { 26 }), ('A'..='Z', if is_hex { 6 } else { 26 })];
    let used = classes.into_iter().filter(|(class, _)| rest.chars().any(|letter| class.contains(&letter)));
    let alphabet: Vec<char> = used.flat_map(|(class, count)| class.take(count)).collect();
    let mut text = prefix.to_owned();
    for (place, letter) in rest.chars().enumerate() {
        let hash = Digest::of(format!("{variable} {place}").as_bytes());
        let number = usize::from_str_radix(&hash.hex()[..4], 16).unwrap_or_default();
        let other = alphabet.get(number % alphabet.len().max(1)).copied().unwrap_or('x');
        // Separators give a key its shape. Other signs are a part of the secret.
        let is_separator = "-_.:".contains(letter) && !alphabet.is_empty();
        text.extend(std::iter::repeat_n(if is_separator { letter } else { other }, letter.len_utf8()));
    }
    text
}

/// The length of a mark such as `ghp_` or `sk-ant-`. The words of a passphrase must not pass for one.
fn prefix_length(key: &str) -> usize {
    let is_word = |piece: &&str| {
        let word = piece.strip_suffix(['-', '_']).unwrap_or_default();
        (1..=MAX_PREFIX_WORD).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_lowercase())
    };
    let words = key.split_inclusive(['-', '_']).take_while(is_word).take(2).map(str::len).sum();
    let length = KNOWN_PREFIXES.iter().find(|prefix| key.starts_with(**prefix)).map_or(words, |prefix| prefix.len());
    let looks_random =
        |run: &str| run.len() >= MIN_HIDDEN / 2 && !run.bytes().all(|letter| letter.is_ascii_lowercase());
    let rest = &key[length..];
    if rest.len() >= MIN_HIDDEN && rest.split(['-', '_', ' ']).any(looks_random) { length } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_has_the_prefix_the_length_and_the_alphabet_of_its_key() {
        let shape = |key: &str, pattern: &str| {
            let stand_in = stand_in("KEY", key);
            assert!(stand_in != key && regex::Regex::new(pattern).unwrap().is_match(&stand_in), "{stand_in}");
        };
        shape("ghp_A1b2C3d4E5f6G7h8I9j0KLMNOPQRSTUVWXYZ", "^ghp_[a-zA-Z0-9]{36}$");
        shape("sk-ant-0123456789abcdef0123", "^sk-ant-[0-9a-f]{20}$");
        shape("xoxb-123456789012-1234567890123", r"^xoxb-\d{12}-\d{13}$");
        shape("123e4567-e89b-12d3-a456-426614174000", "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$");
        shape("pässwörd!", "^[a-z]{11}$");
    }

    #[test]
    fn a_stand_in_tells_nothing_of_a_key_but_its_shape() {
        assert_eq!(stand_in("KEY", "ghp_A1b2C3d4E5f6G7h8z"), stand_in("KEY", "ghp_zZ9yY8xX7wW6vV5uU"));
        assert!(!stand_in("KEY", "correct-horse-battery-staple-mountain").contains("correct"));
    }
}
