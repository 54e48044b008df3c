//! The keys and values of objects, in text that is known to be JSON. Unlike a parser this leaps over strings.

use super::strings::end_of_string;
use ahash::HashSet;
use std::borrow::Cow;

/// Each key of `object`, with the text of its value.
pub fn members(object: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut rest = object.trim_ascii_start().strip_prefix('{').unwrap_or_default();
    std::iter::from_fn(move || {
        let key = take_value(&mut rest)?;
        let value = take_value(&mut rest)?;
        Some((string(key).unwrap_or_default(), value))
    })
}

/// The text of a string. It is not copied unless it has escapes.
pub fn string(json: &str) -> Result<Cow<'_, str>, serde_json::Error> {
    let inner = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    match inner.filter(|inner| inner.bytes().all(|byte| byte != b'\\')) {
        Some(plain) => Ok(plain.into()),
        None => serde_json::from_str(json),
    }
}

/// The first key that an object has twice, at any depth. Parsers differ in which of the two values they take.
pub fn repeated_key(json: &str) -> Option<Cow<'_, str>> {
    let mut open_objects: Vec<HashSet<Cow<str>>> = Vec::new();
    let mut last_string = "";
    let mut at = 0;
    while let Some(byte) = json.as_bytes().get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                at = end_of_string(json.as_bytes(), at);
                last_string = &json[start..at];
            }
            b'{' => open_objects.push(HashSet::default()),
            b'}' => drop(open_objects.pop()),
            b':' => {
                let key = string(last_string).unwrap_or(last_string.into());
                if let Some(repeated) = open_objects.last_mut()?.replace(key) {
                    return Some(repeated);
                }
            }
            _ => {}
        }
    }
    None
}

/// Takes a key or a value, and the mark that ends it.
fn take_value<'a>(json: &mut &'a str) -> Option<&'a str> {
    let mut depth = 0usize;
    let mut at = 0;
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
