//! Puts a key in the place of its stand-in, in the one place of a request that the config names.

use crate::config::{Key, KeyPlace};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue, header};
use regex::bytes::Regex;
use std::sync::LazyLock;
use toolcell_core::{Denial, Origin, Remedy, text};
use url::{Url, form_urlencoded};

/// What may stand before a key in a header, such as `Bearer ` or `Token token=`.
///
/// An API may quote the start of a value that it refuses. With padding of any length, a guest could read the key through
/// that window, in pieces that no mask knows.
static SCHEME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^([A-Za-z-]{1,20} ([a-z_]{1,10}=)?)?$").expect("the pattern is valid"));

/// Says whether it has swapped the stand-in.
pub(super) fn swap(key: &Key, origin: &Origin, url: &mut Url, headers: &mut HeaderMap) -> bool {
    let swapped = match &key.place {
        _ if !key.origins.contains(origin) => None,
        KeyPlace::Query(name) => {
            in_query(key, name, url.query().unwrap_or_default()).map(|it| url.set_query(Some(&it)))
        }
        KeyPlace::Header(name) => (headers.get(name).and_then(|value| in_header(key, value.as_bytes())))
            .map(|value| drop(headers.insert(name, value))),
    };
    swapped.is_some()
}

/// The other parameters stay byte for byte, as a request may be signed.
fn in_query(key: &Key, name: &str, query: &str) -> Option<String> {
    let mut pairs: Vec<_> = query.split('&').map(String::from).collect();
    let is_ours = |pair: &&mut String| {
        form_urlencoded::parse(pair.as_bytes()).any(|(found, value)| found == name && value == key.stand_in)
    };
    let pair = pairs.iter_mut().find(is_ours)?;
    *pair = form_urlencoded::Serializer::new(String::new()).append_pair(name, key.secret.expose()).finish();
    Some(pairs.join("&"))
}

fn in_header(key: &Key, value: &[u8]) -> Option<HeaderValue> {
    let (stand_in, secret) = (key.stand_in.as_bytes(), key.secret.expose().as_bytes());
    let swapped = match value.strip_suffix(stand_in) {
        Some(scheme) => SCHEME.is_match(scheme).then(|| [scheme, secret].concat())?,
        None => {
            let pair = basic_credentials(value)?;
            let colon = pair.iter().position(|byte| *byte == b':').unwrap_or(pair.len());
            let pair = match (&pair[..colon], pair.get(colon + 1..)) {
                _ if pair == stand_in => secret.to_vec(),
                (_, Some(password)) if password == stand_in => [&pair[..=colon], secret].concat(),
                (user, _) if user == stand_in => [secret, &pair[colon..]].concat(),
                _ => return None,
            };
            format!("Basic {}", BASE64_STANDARD.encode(pair)).into_bytes()
        }
    };
    let mut value = HeaderValue::from_bytes(&swapped).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn basic_credentials(value: &[u8]) -> Option<Vec<u8>> {
    let (scheme, encoded) = value.split_at_checked("Basic ".len())?;
    BASE64_STANDARD.decode(encoded).ok().filter(|_| scheme.eq_ignore_ascii_case(b"Basic "))
}

pub(super) fn is_in(bytes: &[u8], key: &Key) -> bool {
    memchr::memmem::find(bytes, key.stand_in.as_bytes()).is_some()
}

/// Tells of a stand-in that goes out as it is, with the line of config that would swap it.
pub(super) fn stray(key: &Key, origin: &Origin, url: &Url, headers: &HeaderMap) -> Option<Denial> {
    let has_it = |value: &HeaderValue| {
        is_in(value.as_bytes(), key) || basic_credentials(value.as_bytes()).is_some_and(|pair| is_in(&pair, key))
    };
    let in_header = headers.iter().find(|(_, value)| has_it(value)).map(|(name, _)| KeyPlace::Header(name.clone()));
    let in_query = || url.query_pairs().find(|(_, value)| is_in(value.as_bytes(), key));
    let Some(place) = in_header.or_else(|| in_query().map(|(name, _)| KeyPlace::Query(name.into()))) else {
        return is_in(url.path().as_bytes(), key).then(|| never_swapped(key, origin, "the path"));
    };
    let (words, setting) = match &place {
        KeyPlace::Header(header::AUTHORIZATION) => ("the header `authorization`".into(), String::new()),
        KeyPlace::Header(name) => {
            let name = text::name(name.as_str());
            (format!("the header `{name}`"), format!(", header = {name:?}"))
        }
        KeyPlace::Query(name) => {
            (format!("the parameter `{}`", text::name(name)), format!(", query = {:?}", text::name(name)))
        }
    };
    if place == key.place && key.origins.contains(origin) {
        return Some(never_swapped(key, origin, &format!("the midst of {words}")));
    }
    let (name, to) = (&key.variable, text::line(&origin.to_string(), 300));
    let line = format!("env.{name} = {{ from-env = {name:?}, only-to = {to:?}{setting} }}");
    Some(Denial { request: request_for(key, origin, &words), remedy: Remedy::Grant(line) })
}

pub(super) fn never_swapped(key: &Key, origin: &Origin, place: &str) -> Denial {
    let why = "no key is put there, as an API could store or echo it; without `only-to` the guest gets the key itself";
    Denial { request: request_for(key, origin, place), remedy: Remedy::never(why) }
}

fn request_for(key: &Key, origin: &Origin, place: &str) -> String {
    format!("the key {} in {place} of a request to {}", key.variable, text::line(&origin.to_string(), 300))
}
