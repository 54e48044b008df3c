//! Checks JSON that is passed on as text, as a client that builds a tree of it would.

use super::abridged;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// Refuses what JSON's grammar allows and strict parsers do not: half a surrogate pair, and a number beyond a float.
pub fn check_strictly(json: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str(&abridged(json)).map(|Decoded| ())
}

/// serde's `IgnoredAny` would not do, as serde_json skips such a value without decoding it.
struct Decoded;

impl<'de> Deserialize<'de> for Decoded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($value:ty)?)),*) => { $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })* };
}

impl<'de> Visitor<'de> for Decoded {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("any JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
