//! JSON Schemas in the plain form that every client accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

/// The schema of what `T` is read from.
pub fn input_schema<T: JsonSchema>() -> String {
    generate::<T>(SchemaSettings::draft2020_12()).to_string()
}

pub(crate) fn output_schema<T: JsonSchema>() -> String {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize()).to_string()
}

/// Whether every value of `T` is an object, by a schema with no alternatives at its root.
pub(crate) fn is_object<T: JsonSchema>() -> bool {
    let schema = T::json_schema(&mut SchemaGenerator::default());
    schema.get("type").is_some_and(|ty| ty == "object")
        && ["anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(*key).is_none())
}

/// The flat schema of a form, in which a field has one type and choices have titles.
pub(crate) fn form_schema<T: JsonSchema>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12());
    let fields = schema["properties"].as_object_mut();
    fields.into_iter().flat_map(|fields| fields.values_mut()).for_each(flatten_field);
    let required = schema.get("required").cloned().unwrap_or(json!([]));
    json!({ "type": "object", "properties": schema["properties"], "required": required })
}

fn flatten_field(field: &mut Value) {
    let Some(members) = field.as_object_mut() else { return };
    // An `Option` adds null as an alternative; a form leaves the field out instead.
    if let Some(Value::Array(mut alternatives)) = members.remove("anyOf")
        && let Some(Value::Object(first)) = alternatives.first_mut().map(Value::take)
    {
        for (key, value) in first {
            members.entry(key).or_insert(value);
        }
    }
    if let Some(first) = members.get("type").and_then(|types| types.get(0)).cloned() {
        members.insert("type".into(), first);
    }
    if let Some(Value::Array(names)) = members.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    members.retain(|_, value| !value.is_null());
    if let Some(Value::Array(cases)) = members.remove("oneOf") {
        members.insert("type".into(), "string".into());
        members.insert("oneOf".into(), cases.iter().flat_map(titled_choices).collect());
    }
    if let Some(items) = members.get_mut("items")
        && let Some(Value::Array(cases)) = items.get("oneOf")
    {
        *items = json!({ "anyOf": cases.iter().flat_map(titled_choices).collect::<Value>() });
    }
}

/// A documented variant is one `const`; the undocumented ones share an `enum`.
fn titled_choices(case: &Value) -> Vec<Value> {
    let names = case["enum"].as_array().map_or(std::slice::from_ref(&case["const"]), Vec::as_slice);
    let choice = |name| json!({ "const": name, "title": case.get("description").unwrap_or(name) });
    names.iter().map(choice).collect()
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let mut schema = settings
        .with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
        })
        .with_transform(RecursiveTransform(simplify))
        .into_generator()
        .into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

fn simplify(schema: &mut Schema) {
    if schema.as_bool() == Some(false) {
        return;
    }
    let members = schema.ensure_object();
    let types = members.get("type").cloned().unwrap_or_default();
    let is = |name: &str| types == name || types.as_array().is_some_and(|all| all.iter().any(|ty| ty == name));
    if is("object") {
        members.entry("properties").or_insert(json!({}));
    }
    if is("array") {
        members.entry("items").or_insert(json!({}));
    }
    if is("integer") || is("number") {
        // `usize` and `isize` have 32 bits in a guest.
        let (minimum, maximum) = match members.shift_remove("format").as_ref().and_then(Value::as_str) {
            Some("uint32" | "uint") => (json!(0), json!(u32::MAX)),
            Some("int32" | "int") => (json!(i32::MIN), json!(i32::MAX)),
            Some("uint64") => (json!(0), json!(u64::MAX)),
            Some("int64") => (json!(i64::MIN), json!(i64::MAX)),
            _ => return,
        };
        members.entry("minimum").or_insert(minimum);
        members.entry("maximum").or_insert(maximum);
    }
}
