//! Whole messages as bytes, without a line break in them.

use super::{Error, Id, Writer};
use serde::Serialize;

/// `size` is about how long the result is, which saves growing the buffer.
pub fn success(id: &Id, size: usize, result: impl FnOnce(&mut Writer)) -> Vec<u8> {
    message(size, |out| {
        out.key("id").raw(id.json());
        result(out.key("result"));
    })
}

pub fn failure(id: Option<&Id>, error: &Error) -> Vec<u8> {
    message(0, |out| {
        out.key("id").raw(id.map_or("null", Id::json));
        out.key("error").serialized(error);
    })
}

pub fn notification(method: &str, params: &impl Serialize) -> Vec<u8> {
    message(0, |out| call(out, method, params))
}

pub fn request(id: &Id, method: &str, params: &impl Serialize) -> Vec<u8> {
    message(0, |out| {
        out.key("id").raw(id.json());
        call(out, method, params);
    })
}

fn call(out: &mut Writer, method: &str, params: &impl Serialize) {
    out.key("method").string(method);
    out.key("params").serialized(params);
}

fn message(size: usize, members: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(size + size / 8 + 320));
    out.object(|out| {
        out.key("jsonrpc").raw(r#""2.0""#);
        members(out);
    });
    out.0
}
