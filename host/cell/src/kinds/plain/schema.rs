//! A type's JSON Schema, in the plain form that every client accepts.

use super::{Function, Type};
use serde_json::{Map, Value, json};

impl Function {
    pub fn input_schema(&self) -> Value {
        let mut schema = record(&self.params);
        // Some clients cannot send an empty object, and make up an argument.
        if self.params.is_empty() {
            schema = json!({ "type": "object", "properties": {} });
        }
        schema
    }

    /// `None` if the result is text.
    pub fn output_schema(&self) -> Option<Value> {
        let value = match self.result.as_ref()? {
            Type::Result(ok, _) => ok.as_deref()?,
            value => value,
        };
        match value {
            Type::String => None,
            Type::Record(_) => Some(value.schema()),
            _ => Some(json!({ "type": "object", "properties": { "result": value.schema() }, "required": ["result"] })),
        }
    }
}

impl Type {
    pub fn schema(&self) -> Value {
        match self {
            Self::Bool => json!({ "type": "boolean" }),
            Self::Integer(integer) => {
                json!({ "type": "integer", "minimum": integer.bounds().0, "maximum": integer.bounds().1 })
            }
            Self::F32 | Self::F64 => {
                json!({ "anyOf": [{ "type": "number" }, { "type": "string", "enum": ["NaN", "Infinity", "-Infinity"] }] })
            }
            Self::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Self::String => json!({ "type": "string" }),
            Self::Bytes => json!({ "type": "string", "contentEncoding": "base64" }),
            Self::List(item) => json!({ "type": "array", "items": item.schema() }),
            Self::Tuple(types) => {
                let schemas: Vec<_> = types.iter().map(Self::schema).collect();
                json!({ "type": "array", "prefixItems": schemas, "items": {}, "minItems": types.len(), "maxItems": types.len() })
            }
            Self::Record(fields) => record(fields),
            Self::Enum(names) => json!({ "type": "string", "enum": names }),
            Self::Flags(names) => json!({ "type": "array", "items": { "type": "string", "enum": names } }),
            Self::Option(inner) => nullable(self.cases().map_or_else(|| inner.schema(), tagged)),
            Self::Variant(_) | Self::Result(..) => tagged(self.cases().unwrap_or_default()),
        }
    }
}

fn record(fields: &[(String, Type)]) -> Value {
    let properties: Map<_, _> = fields.iter().map(|(name, ty)| (name.clone(), ty.schema())).collect();
    let required: Vec<_> =
        fields.iter().filter(|(_, ty)| !matches!(ty, Type::Option(_))).map(|(name, _)| name).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn tagged(cases: Vec<(&str, Option<&Type>)>) -> Value {
    let case = |(name, ty): (&str, Option<&Type>)| {
        let tag = ("tag".to_owned(), Type::Enum(vec![name.to_owned()]));
        record(&[tag].into_iter().chain(ty.map(|ty| ("val".to_owned(), ty.clone()))).collect::<Vec<_>>())
    };
    json!({ "anyOf": cases.into_iter().map(case).collect::<Value>() })
}

fn nullable(mut schema: Value) -> Value {
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        alternatives.push(json!({ "type": "null" }));
        return schema;
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.push(Value::Null);
    }
    schema["type"] = json!([schema["type"], "null"]);
    schema
}
