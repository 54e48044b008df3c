//! What is valid in a schema, and yet makes some clients refuse a server's whole list.

use serde_json::Value;
use std::collections::BTreeSet;
use toolcell_core::keywords::{subschemas, types_of};

pub fn refusable(schema: &Value) -> BTreeSet<&'static str> {
    let mut found = BTreeSet::new();
    if ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some()) {
        found.insert("`anyOf`, `oneOf` or `allOf` at the root");
    }
    if schema["type"] != "object" {
        found.insert("a root that is not an object");
    }
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        let is = |name| types_of(schema).any(|ty| ty == name);
        let properties = schema["properties"].as_object();
        let checks = [
            (schema.get("$ref").is_some() || schema.get("$defs").is_some(), "`$ref` or `$defs`"),
            (schema.get("$schema").is_some(), "a `$schema` key"),
            (properties.is_some_and(|all| all.values().any(|one| one == true)), "`true` as a property's schema"),
            (is("object") && properties.is_none(), "an object without `properties`"),
            (is("array") && schema.get("items").is_none(), "an array without `items`"),
            ((is("integer") || is("number")) && schema.get("format").is_some(), "a `format` on a number"),
        ];
        found.extend(checks.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| what));
        pending.extend(subschemas(schema));
    }
    found
}
