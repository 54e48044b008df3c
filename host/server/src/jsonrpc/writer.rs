//! Writes a result from its parts, with no tree in between.
//!
//! With serde_json's escaping of strings in place of this one, the benchmark's echo of 4 MiB takes a third longer.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolcell_core::json::plain_length;

/// JSON text in the making.
pub struct Writer(pub(super) Vec<u8>);

impl Writer {
    /// An object by itself, for a result that is stored before it is sent.
    pub fn raw_object(members: impl FnOnce(&mut Self)) -> Box<RawValue> {
        let mut out = Self(Vec::new());
        out.object(members);
        serde_json::from_slice(&out.0).expect("a writer writes JSON")
    }

    /// `json` is a value on one line.
    pub fn raw(&mut self, json: &str) {
        self.0.extend_from_slice(json.as_bytes());
    }

    /// `members` calls [`Self::key`] before each value.
    pub fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.0.push(b'{');
        members(self);
        self.0.push(b'}');
    }

    /// A key of our own, which needs no escapes.
    pub fn key(&mut self, key: &'static str) -> &mut Self {
        self.separate();
        ["\"", key, "\":"].into_iter().for_each(|part| self.raw(part));
        self
    }

    pub fn members<'a>(&mut self, members: impl IntoIterator<Item = (&'a String, &'a Value)>) {
        for (key, value) in members {
            self.separate();
            self.string(key);
            self.0.push(b':');
            self.value(value);
        }
    }

    pub fn array<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.0.push(b'[');
        for item in items {
            self.separate();
            write(self, item);
        }
        self.0.push(b']');
    }

    pub fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => self.array(items, Self::value),
            Value::Object(members) => self.object(|out| out.members(members)),
            other => self.serialized(other),
        }
    }

    pub fn string(&mut self, text: &str) {
        let mut text = text.as_bytes();
        self.0.push(b'"');
        loop {
            let (plain, rest) = text.split_at(plain_length(text));
            self.0.extend_from_slice(plain);
            let Some((special, rest)) = rest.split_first() else { return self.0.push(b'"') };
            let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
            match special {
                b'"' | b'\\' => self.0.extend([b'\\', *special]),
                b'\n' => self.raw(r"\n"),
                b'\r' => self.raw(r"\r"),
                b'\t' => self.raw(r"\t"),
                control => self.0.extend([b'\\', b'u', b'0', b'0', hex(control >> 4), hex(control & 15)]),
            }
            text = rest;
        }
    }

    pub(super) fn serialized(&mut self, value: &impl Serialize) {
        serde_json::to_writer(&mut self.0, value).expect("our messages have string keys, and memory takes any write");
    }

    fn separate(&mut self) {
        if !matches!(self.0.last(), Some(b'{' | b'[')) {
            self.0.push(b',');
        }
    }
}
