//! Rewrites what is valid in a schema and makes clients refuse it. Values are still checked against the original.

use serde_json::{Map, Value, json};
use toolcell_core::{Entry, drop_default_dialect};

/// The schemas of the cases, if the whole of `schema` is a choice among objects.
pub(super) fn cases_of(schema: &Value) -> Option<&Vec<Value>> {
    let cases = schema.get("oneOf").or(schema.get("anyOf"))?.as_array()?;
    let is_object = |case: &Value| case["properties"].is_object();
    (schema.get("properties").is_none() && !cases.is_empty() && cases.iter().all(is_object)).then_some(cases)
}

/// Makes a tool's entry what a client is sent.
pub fn rewrite_for_clients(tool: &mut Entry) {
    drop_default_dialect(tool);
    tool.iter_mut().filter(|(key, _)| key.ends_with("putSchema")).for_each(|(_, schema)| rewrite(schema));
}

fn rewrite(schema: &mut Value) {
    if let (Some(merged), Some(members)) = (cases_of(schema).map(|cases| merged(cases)), schema.as_object_mut()) {
        members.retain(|key, _| !["oneOf", "anyOf", "discriminator"].contains(&key.as_str()));
        members.extend(merged);
    }
    give_tuples_items(schema);
}

/// One object that has the members of all cases, and requires those that all of them do.
fn merged(cases: &[Value]) -> Map<String, Value> {
    let mut choices = indexmap::IndexMap::<&str, indexmap::IndexSet<&Value>>::new();
    for (name, member) in cases.iter().filter_map(|case| case["properties"].as_object()).flatten() {
        choices.entry(name).or_default().insert(member);
    }
    let mut counts = ahash::HashMap::<&str, usize>::default();
    for name in cases.iter().filter_map(|case| case["required"].as_array()).flatten().filter_map(Value::as_str) {
        *counts.entry(name).or_default() += 1;
    }
    let required: Value = choices.keys().copied().filter(|name| counts.get(name) == Some(&cases.len())).collect();
    let properties = choices.into_iter().map(|(name, schemas)| (name, one_of(schemas))).collect();
    toolcell_core::object([("properties", properties), ("required", required)])
}

fn one_of(schemas: indexmap::IndexSet<&Value>) -> Value {
    let is_tag = |schema: &&Value| schema["const"].is_string();
    match schemas.first() {
        Some(only) if schemas.len() == 1 => (*only).clone(),
        _ if schemas.iter().all(is_tag) => {
            let tags: indexmap::IndexSet<_> = schemas.iter().map(|schema| &schema["const"]).collect();
            json!({ "type": "string", "enum": Vec::from_iter(tags) })
        }
        _ => json!({ "anyOf": Vec::from_iter(schemas) }),
    }
}

/// VS Code refuses an array without `items`. What this adds rules out no value that the schema allows.
fn give_tuples_items(schema: &mut Value) {
    let Some(members) = schema.as_object_mut() else { return };
    if let Some(parts) = members.get("prefixItems").and_then(Value::as_array).filter(|parts| !parts.is_empty()) {
        let (length, is_closed) = (parts.len() as u64, members.get("items") == Some(&false.into()));
        let is_bounded = members.get("maxItems").and_then(Value::as_u64).is_some_and(|most| most <= length);
        // A copy of each part would double with each level of tuples inside tuples.
        let is_flat =
            |part: &Value| part.as_object().is_some_and(|it| !it.values().any(|it| it.is_array() || it.is_object()));
        let items = if (is_closed || is_bounded) && parts.iter().all(is_flat) {
            one_of(parts.iter().collect())
        } else {
            json!({})
        };
        if is_closed && !is_bounded {
            members.insert("maxItems".into(), length.into());
        }
        if is_closed || !members.contains_key("items") {
            members.insert("items".into(), items);
        }
    }
    for (key, inner) in members {
        match (key.as_str(), inner) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(give_tuples_items)
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(give_tuples_items)
            }
            ("items" | "additionalProperties", inner) => give_tuples_items(inner),
            _ => {}
        }
    }
}
