//! Between JSON and CBOR. As in ACT's own hosts, a byte string is `{"$bytes": BASE64}` in JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use cbor4ii::core::utils::SliceReader;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::{Value, json};
use std::fmt;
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
    JsonWriter(&mut json).deserialize(&mut reader).ok()?;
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

/// Appends one value as JSON. `serde_transcode` would quote an error anew at each level of nesting, which doubles it.
struct JsonWriter<'a>(&'a mut Vec<u8>);

impl JsonWriter<'_> {
    fn write<E: Error>(self, value: impl Serialize) -> Result<(), E> {
        serde_json::to_writer(self.0, &value).map_err(E::custom)
    }

    fn close(self, bracket: u8) {
        self.0.pop_if(|last| *last == b',');
        self.0.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for JsonWriter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {
        $(fn $method<E: Error>(self, value: $scalar) -> Result<(), E> {
            self.write(value)
        })*
    };
}

impl<'de> Visitor<'de> for JsonWriter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    visit_scalars!(visit_bool: bool, visit_str: &str, visit_f32: f32, visit_f64: f64);
    visit_scalars!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.write(())
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.write(json!({ BYTES: BASE64_STANDARD.encode(bytes) }))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.push(b'[');
        while items.next_element_seed(JsonWriter(self.0))?.is_some() {
            self.0.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.0.push(b'{');
        let mut key = Vec::new();
        while members.next_key_seed(JsonWriter(&mut key))?.is_some() {
            match key.first() {
                Some(b'"') => self.0.extend(&key),
                Some(b'[' | b'{') => return Err(Error::custom("JSON has no such key")),
                _ => self.0.extend([b"\"", &key[..], b"\""].concat()),
            }
            key.clear();
            self.0.push(b':');
            members.next_value_seed(JsonWriter(self.0))?;
            self.0.push(b',');
        }
        self.close(b'}');
        Ok(())
    }
}
