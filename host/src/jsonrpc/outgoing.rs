//! Whole messages as bytes, without a line break in them.

use super::{Error, Id};
use serde::Serialize;

/// `size` is about how long the result is, which saves growing the buffer.
pub fn success(id: &Id, result: &impl Serialize, size: usize) -> Vec<u8> {
    encode(&[r#""id":"#, id.json(), r#","result":"#], result, size)
}

pub fn failure(id: Option<&Id>, error: &Error) -> Vec<u8> {
    encode(&[r#""id":"#, id.map_or("null", Id::json), r#","error":"#], error, 0)
}

pub fn notification(method: &'static str, params: &impl Serialize) -> Vec<u8> {
    encode(&[r#""method":""#, method, r#"","params":"#], params, 0)
}

pub fn request(id: &Id, method: &'static str, params: &impl Serialize) -> Vec<u8> {
    encode(&[r#""id":"#, id.json(), r#","method":""#, method, r#"","params":"#], params, 0)
}

fn encode(head: &[&str], last: &impl Serialize, size: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size + size / 8 + 320);
    bytes.extend_from_slice(br#"{"jsonrpc":"2.0","#);
    head.iter().for_each(|part| bytes.extend_from_slice(part.as_bytes()));
    let written = last.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, super::bulk::Formatter));
    written.expect("our messages have string keys, and memory takes any write");
    bytes.push(b'}');
    bytes
}
