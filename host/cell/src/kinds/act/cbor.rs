//! Between JSON and CBOR. As in ACT's own hosts, a byte string is `{"$bytes": BASE64}` in JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use cbor4ii::core::utils::SliceReader;
use serde::{Serialize, Serializer};
use serde_json::Value;
use std::io::{self, Write};

const BYTES: &str = "$bytes";
/// One byte of CBOR becomes at most this many of JSON, as an empty byte string does.
pub const MAX_GROWTH: usize = 16;

pub fn from_json(value: &Value) -> Vec<u8> {
    cbor4ii::serde::to_vec(Vec::new(), &WithBytes(value)).expect("all of JSON has a form in CBOR")
}

/// It gives `None` for what is no CBOR, or has no form in JSON.
pub fn to_json(cbor: &[u8]) -> Option<String> {
    let (mut json, mut reader) = (Vec::new(), cbor4ii::serde::Deserializer::new(SliceReader::new(cbor)));
    serde_transcode::transcode(&mut reader, &mut serde_json::Serializer::with_formatter(&mut json, BytesAsObject))
        .ok()?;
    // Other bytes may well begin with a value of CBOR.
    let rest = cbor4ii::core::dec::Read::fill(&mut reader.into_inner(), 1).ok()?.as_ref().len();
    String::from_utf8(json).ok().filter(|_| rest == 0)
}

struct WithBytes<'a>(&'a Value);

impl Serialize for WithBytes<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => out.collect_seq(items.iter().map(WithBytes)),
            Value::Object(members) => {
                let base64 = members.get(BYTES).and_then(Value::as_str).filter(|_| members.len() == 1);
                match base64.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
                    Some(bytes) => out.serialize_bytes(&bytes),
                    None => out.collect_map(members.iter().map(|(key, value)| (key, WithBytes(value)))),
                }
            }
            // The library would write JSON's null as an empty array.
            Value::Null => out.serialize_none(),
            other => other.serialize(out),
        }
    }
}

struct BytesAsObject;

impl serde_json::ser::Formatter for BytesAsObject {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, bytes: &[u8]) -> io::Result<()> {
        write!(out, r#"{{"{BYTES}":"{}"}}"#, BASE64_STANDARD.encode(bytes))
    }
}
