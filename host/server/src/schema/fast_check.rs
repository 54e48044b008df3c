//! A check of JSON text against the plain parts of a schema, in one pass and with no tree.
//!
//! It can only say that a value surely fits. Whatever else it meets goes to the [validator](super::validator).
//!
//! With it an echo of 4 MiB takes 10 ms, and without it 27 ms, since large arguments would go to a checker process. A
//! small call gains up to 6%. Those figures are from `cargo bench -- --binaries`, with the check switched on and off.

use ahash::HashSet;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;
use toolcell_core::json;

const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
const NULL: u8 = 1;
const BOOLEAN: u8 = 1 << 1;
const INTEGER: u8 = 1 << 2;
const NUMBER: u8 = 1 << 3;
const STRING: u8 = 1 << 4;
const ARRAY: u8 = 1 << 5;
const OBJECT: u8 = 1 << 6;

/// Keywords that rule nothing out in this dialect.
const REMARKS: [&str; 10] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "format",
    "contentEncoding",
    "contentMediaType",
    "$comment",
    "$defs",
];
const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";
/// Properties and choices are searched one by one.
const MAX_NAMES: usize = u64::BITS as usize;

/// An object with more keys than this beside its properties is left to the validator, which pays for its memory.
const MAX_OTHER_KEYS: usize = 1000;

pub struct FastCheck {
    /// A bit for each of [`TYPES`].
    types: u8,
    minimum: Option<f64>,
    maximum: Option<f64>,
    choices: Option<Vec<String>>,
    properties: Vec<(String, FastCheck)>,
    /// A bit for each of `properties`.
    required: u64,
    other_properties: Option<Box<FastCheck>>,
    items: Option<Box<FastCheck>>,
}

static ANYTHING: FastCheck = FastCheck::of_types(u8::MAX);

impl FastCheck {
    pub fn of(schema: &Value) -> Self {
        match schema {
            Value::Bool(true) => Some(Self::of_types(u8::MAX)),
            Value::Object(keywords) => Self::of_keywords(keywords),
            _ => None,
        }
        .unwrap_or(Self::of_types(0))
    }

    /// Whether `json` is valid JSON, and sure to fit the schema, and has no key twice in one object.
    pub fn vouches_for(&self, json: &str) -> bool {
        let json = json::abridged(json);
        let mut json = serde_json::Deserializer::from_str(&json);
        self.deserialize(&mut json).and_then(|()| json.end()).is_ok()
    }

    const fn of_types(types: u8) -> Self {
        Self {
            types,
            minimum: None,
            maximum: None,
            choices: None,
            properties: Vec::new(),
            required: 0,
            other_properties: None,
            items: None,
        }
    }

    /// `None` if they say more than this type can hold.
    fn of_keywords(keywords: &Map<String, Value>) -> Option<Self> {
        let mut check = Self::of_types(u8::MAX);
        for (keyword, value) in keywords {
            match keyword.as_str() {
                "type" => {
                    let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    let bit = |name: &Value| TYPES.iter().position(|known| name == known).map(|at| 1 << at);
                    check.types &= names.iter().try_fold(0, |types, name| Some(types | bit(name)?))?;
                }
                "enum" => {
                    let choices = value.as_array().filter(|choices| choices.len() <= MAX_NAMES)?;
                    check.types &= if choices.contains(&Value::Null) { STRING | NULL } else { STRING };
                    check.choices = Some(choices.iter().filter_map(Value::as_str).map(String::from).collect());
                }
                "properties" => {
                    let properties = value.as_object().filter(|properties| properties.len() <= MAX_NAMES)?;
                    check.properties = properties.iter().map(|(name, it)| (name.clone(), Self::of(it))).collect();
                }
                "minimum" => check.minimum = Some(value.as_f64()?),
                "maximum" => check.maximum = Some(value.as_f64()?),
                "additionalProperties" => check.other_properties = Some(Self::of(value).into()),
                "items" => check.items = Some(Self::of(value).into()),
                "required" => {}
                "$schema" if value == DIALECT => {}
                remark if REMARKS.contains(&remark) || remark.starts_with("x-") => {}
                _ => return None,
            }
        }
        if let Some(names) = keywords.get("required") {
            for name in names.as_array()? {
                check.required |= 1 << check.property(name.as_str()?)?;
            }
        }
        let names = check.properties.iter().map(|(name, _)| name).chain(check.choices.iter().flatten());
        // A longer one might equal a string that has been cut.
        (names.map(String::len).max() < Some(json::ABRIDGED)).then_some(check)
    }

    fn property(&self, name: &str) -> Option<usize> {
        self.properties.iter().position(|(known, _)| known == name)
    }

    fn expect<E: Error>(&self, types: u8, holds: bool) -> Result<(), E> {
        if self.types & types != 0 && holds { Ok(()) } else { Err(E::custom("it may not fit")) }
    }

    fn is_in_range(&self, number: f64) -> bool {
        let is_exact = number.abs() < json::LARGEST_EXACT;
        self.minimum.is_none_or(|minimum| is_exact && number >= minimum)
            && self.maximum.is_none_or(|maximum| is_exact && number <= maximum)
    }
}

impl<'de> DeserializeSeed<'de> for &FastCheck {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &FastCheck {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.expect(NULL, true)
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        self.expect(BOOLEAN, true)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.expect(INTEGER | NUMBER, self.is_in_range(number as f64))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.expect(INTEGER | NUMBER, self.is_in_range(number as f64))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.expect(NUMBER, self.is_in_range(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.expect(STRING, self.choices.as_ref().is_none_or(|choices| choices.iter().any(|choice| choice == text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.expect(ARRAY, true)?;
        while items.next_element_seed(self.items.as_deref().unwrap_or(&ANYTHING))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.expect(OBJECT, true)?;
        let others = self.other_properties.as_deref().unwrap_or(&ANYTHING);
        let mut seen_properties = 0u64;
        let mut seen_others: Option<HashSet<String>> = None;
        while let Some(key) = members.next_key_seed(KeyOf(self))? {
            let (is_new, check) = match key {
                Key::Property(place) => {
                    let is_new = seen_properties & 1 << place == 0;
                    seen_properties |= 1 << place;
                    (is_new, &self.properties[place].1)
                }
                Key::Other(name) => {
                    let seen = seen_others.get_or_insert_default();
                    (seen.len() < MAX_OTHER_KEYS && seen.insert(name), others)
                }
            };
            self.expect(OBJECT, is_new)?;
            members.next_value_seed(check)?;
        }
        self.expect(OBJECT, self.required & !seen_properties == 0)
    }
}

enum Key {
    /// The key's place among the properties.
    Property(usize),
    Other(String),
}

/// Reads a key of an object that is checked against this.
struct KeyOf<'a>(&'a FastCheck);

impl<'de> DeserializeSeed<'de> for KeyOf<'_> {
    type Value = Key;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Key, D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyOf<'_> {
    type Value = Key;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Key, E> {
        Ok(self.0.property(name).map_or_else(|| Key::Other(name.to_owned()), Key::Property))
    }
}
