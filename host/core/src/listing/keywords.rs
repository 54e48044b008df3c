//! Reads the keywords of a schema that several modules look at.

use serde_json::Value;

pub fn types_of(schema: &Value) -> impl Iterator<Item = &str> {
    let types = &schema["type"];
    types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice).iter().filter_map(Value::as_str)
}

/// The schemas directly inside `schema`.
pub fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let named = ["properties", "patternProperties", "$defs", "definitions"].into_iter();
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter();
    let single = ["items", "additionalProperties", "not", "if", "then", "else"].into_iter();
    (named.filter_map(|key| schema[key].as_object()).flat_map(|members| members.values()))
        .chain(listed.filter_map(|key| schema[key].as_array()).flatten())
        .chain(single.filter_map(|key| schema.get(key)))
}
