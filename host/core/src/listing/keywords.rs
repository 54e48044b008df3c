//! Reads the keywords of a schema that several modules look at.

use serde_json::Value;

/// This keeps references and alternatives from multiplying without end.
const MAX_ALTERNATIVES: usize = 64;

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

/// `schemas` with all that they refer to or list as alternatives. It gives `None` if there are too many.
pub fn alternatives<'a>(mut schemas: Vec<&'a Value>, root: &'a Value) -> Option<Vec<&'a Value>> {
    let mut at = 0;
    while let Some(schema) = schemas.get(at).copied() {
        let target = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
        let listed = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        schemas.extend(target.into_iter().chain(listed).take(MAX_ALTERNATIVES + 1));
        if schemas.len() > MAX_ALTERNATIVES {
            return None;
        }
        at += 1;
    }
    Some(schemas)
}

/// What each of `schemas` says of an object's member.
pub fn of_member<'a>(schemas: &[&'a Value], name: &str) -> Vec<&'a Value> {
    schemas.iter().filter_map(|schema| schema["properties"].get(name).or(schema.get("additionalProperties"))).collect()
}

/// What each of `schemas` says of an array's item.
pub fn of_item<'a>(schemas: &[&'a Value], at: usize) -> Vec<&'a Value> {
    schemas.iter().filter_map(|schema| schema["prefixItems"].get(at).or(schema.get("items"))).collect()
}
