//! Between JSON and CBOR. As in ACT's own hosts, a byte string is `{"$bytes": BASE64}` in JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use cbor4ii::core::utils::SliceReader;
use serde::{Serialize, Serializer};
use serde_json::Value;
use std::io::{self, Write};
use toolcell_core::keywords::{alternatives, of_item, of_member, types_of};

const BYTES: &str = "$bytes";
/// One byte of CBOR becomes at most this many of JSON, as an empty byte string does.
pub const MAX_GROWTH: usize = 16;
/// Up to here, a float holds every whole number.
const EXACT_BELOW: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A whole number becomes an integer or a float, whichever `schema` asks for.
pub fn from_json(value: &Value, schema: &Value) -> Vec<u8> {
    cbor4ii::serde::to_vec(Vec::new(), &Argument::new(value, vec![schema], schema))
        .expect("all of JSON has a form in CBOR")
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

struct Argument<'a> {
    value: &'a Value,
    schemas: Vec<&'a Value>,
    root: &'a Value,
}

impl<'a> Argument<'a> {
    fn new(value: &'a Value, schemas: Vec<&'a Value>, root: &'a Value) -> Self {
        Self { value, schemas: alternatives(schemas, root).unwrap_or_default(), root }
    }

    fn wants(&self, wanted: &str) -> bool {
        self.schemas.iter().flat_map(|schema| types_of(schema)).any(|ty| ty == wanted)
    }
}

impl Serialize for Argument<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { value, schemas, root } = self;
        match value {
            Value::Array(items) => {
                out.collect_seq(items.iter().enumerate().map(|(at, item)| Self::new(item, of_item(schemas, at), root)))
            }
            Value::Object(members) => {
                let base64 = members.get(BYTES).and_then(Value::as_str).filter(|_| members.len() == 1);
                match base64.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
                    Some(bytes) => out.serialize_bytes(&bytes),
                    None => out.collect_map(
                        members.iter().map(|(key, value)| (key, Self::new(value, of_member(schemas, key), root))),
                    ),
                }
            }
            // To JSON, 2 and 2.0 are one number. A decoder of CBOR refuses the one where it expects the other.
            Value::Number(number) => match number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < EXACT_BELOW) {
                Some(whole) if self.wants("integer") => out.serialize_i64(whole as i64),
                Some(whole) if self.wants("number") => out.serialize_f64(whole),
                _ => number.serialize(out),
            },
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
