//! From WIT values to JSON, and from what a function returned to a tool's result.

use super::Type;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use toolcell_core::returned::ToolResult;
use toolcell_core::{Fault, Limits};
use wasmtime::component::Val;

/// What a function has returned.
pub(super) enum Output {
    Value(Option<Val>),
    /// From the typed path: a `list<u8>`, or the `ok` of a result.
    Bytes(Vec<u8>),
}

impl Output {
    /// About how much of the host's memory it takes.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Value(value) => value.as_ref().map_or(0, heap_size),
        }
    }
}

fn heap_size(value: &Val) -> usize {
    let boxed = |value: &Val| size_of::<Val>() + heap_size(value);
    match value {
        Val::String(text) | Val::Enum(text) => text.len(),
        Val::List(items) | Val::Tuple(items) => items.iter().map(boxed).sum(),
        Val::Record(fields) => fields.iter().map(|(name, value)| size_of::<String>() + name.len() + boxed(value)).sum(),
        Val::Flags(names) => names.iter().map(|name| size_of::<String>() + name.len()).sum(),
        Val::Variant(_, inner) | Val::Option(inner) | Val::Result(Ok(inner) | Err(inner)) => {
            inner.as_deref().map_or(0, boxed)
        }
        _ => 0,
    }
}

pub(super) fn result(ty: Option<&Type>, returned: Output, limits: &Limits) -> Result<ToolResult, Fault> {
    let within_limit =
        |bytes: usize| if bytes > limits.max_output.0 { Err(Fault::too_much_output(limits)) } else { Ok(()) };
    let (ty, value, is_error) = match (ty, returned) {
        (_, Output::Bytes(bytes)) => {
            within_limit(bytes.len())?;
            return structured(to_raw_value(&BASE64_STANDARD.encode(bytes)).map_err(Fault::invalid_result)?, false);
        }
        (Some(Type::Result(ok, _)), Output::Value(Some(Val::Result(Ok(value))))) => {
            (ok.as_deref(), value.map(|value| *value), false)
        }
        (Some(Type::Result(_, err)), Output::Value(Some(Val::Result(Err(value))))) => {
            (err.as_deref(), value.map(|value| *value), true)
        }
        (ty, Output::Value(value)) => (ty, value, false),
    };
    match ty.zip(value) {
        None => Ok(ToolResult::text(if is_error { "error" } else { "ok" }.into(), is_error)),
        Some((_, Val::String(text))) => within_limit(text.len()).map(|()| ToolResult::text(text, is_error)),
        Some((ty, value)) => {
            // Measured first: escapes and names can make the JSON many times the size of the value.
            serde_json::to_writer(Measure(limits.max_output.0), &Json(ty, &value)).map_err(|error| {
                match error.is_io() {
                    true => Fault::too_much_output(limits),
                    false => Fault::invalid_result(error),
                }
            })?;
            let json = to_raw_value(&Json(ty, &value)).map_err(Fault::invalid_result)?;
            if is_error {
                Ok(ToolResult::text(json.get().into(), true))
            } else {
                structured(json, matches!(ty, Type::Record(_)))
            }
        }
    }
}

/// Keeps nothing, and fails after this many bytes.
struct Measure(usize);

impl std::io::Write for Measure {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(std::io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn structured(json: Box<RawValue>, is_record: bool) -> Result<ToolResult, Fault> {
    #[derive(serde::Serialize)]
    struct Wrapped<'a> {
        result: &'a RawValue,
    }
    let structured = if is_record {
        json.clone()
    } else {
        to_raw_value(&Wrapped { result: &json }).map_err(Fault::invalid_result)?
    };
    let text = |json: Box<RawValue>| String::from(Box::<str>::from(json));
    Ok(ToolResult { structured: Some(text(structured)), ..ToolResult::text(text(json), false) })
}

/// A value of a type, as JSON.
pub struct Json<'a>(pub &'a Type, pub &'a Val);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(ty, value) = *self;
        match (ty, value) {
            (_, Val::Bool(flag)) => flag.serialize(out),
            (_, Val::U8(number)) => number.serialize(out),
            (_, Val::U16(number)) => number.serialize(out),
            (_, Val::U32(number)) => number.serialize(out),
            (_, Val::U64(number)) => number.serialize(out),
            (_, Val::S8(number)) => number.serialize(out),
            (_, Val::S16(number)) => number.serialize(out),
            (_, Val::S32(number)) => number.serialize(out),
            (_, Val::S64(number)) => number.serialize(out),
            (_, Val::Float32(number)) if number.is_finite() => number.serialize(out),
            (_, Val::Float64(number)) if number.is_finite() => number.serialize(out),
            (_, Val::Float32(number)) => not_finite(f64::from(*number)).serialize(out),
            (_, Val::Float64(number)) => not_finite(*number).serialize(out),
            (_, Val::Char(character)) => character.serialize(out),
            (_, Val::String(text) | Val::Enum(text)) => text.serialize(out),
            (_, Val::Flags(names)) => names.serialize(out),
            (Type::Bytes, Val::List(items)) => {
                let bytes: Vec<u8> =
                    items.iter().filter_map(|item| if let Val::U8(byte) = item { Some(*byte) } else { None }).collect();
                BASE64_STANDARD.encode(bytes).serialize(out)
            }
            (Type::List(item), Val::List(items)) => out.collect_seq(items.iter().map(|value| Json(item, value))),
            (Type::Tuple(types), Val::Tuple(items)) => {
                out.collect_seq(types.iter().zip(items).map(|(ty, value)| Json(ty, value)))
            }
            (Type::Record(types), Val::Record(fields)) => {
                out.collect_map(types.iter().zip(fields).map(|((name, ty), (_, value))| (name, Json(ty, value))))
            }
            (Type::Option(inner), Val::Option(value)) if ty.cases().is_none() => {
                value.as_ref().map(|value| Json(inner, value)).serialize(out)
            }
            (_, Val::Option(value)) => tagged(ty, if value.is_some() { "some" } else { "none" }, value, out),
            (_, Val::Result(Ok(value))) => tagged(ty, "ok", value, out),
            (_, Val::Result(Err(value))) => tagged(ty, "err", value, out),
            (_, Val::Variant(name, value)) => tagged(ty, name, value, out),
            _ => Err(S::Error::custom("a value does not have its declared type")),
        }
    }
}

fn tagged<S: Serializer>(ty: &Type, tag: &str, value: &Option<Box<Val>>, out: S) -> Result<S::Ok, S::Error> {
    let inner = ty.cases().into_iter().flatten().find(|(name, _)| *name == tag).and_then(|(_, inner)| inner);
    let mut members = out.serialize_map(None)?;
    members.serialize_entry("tag", tag)?;
    if let Some((inner, value)) = inner.zip(value.as_deref()) {
        members.serialize_entry("val", &Json(inner, value))?;
    }
    members.end()
}

fn not_finite(number: f64) -> &'static str {
    match (number.is_nan(), number.is_sign_positive()) {
        (true, _) => "NaN",
        (_, true) => "Infinity",
        (_, false) => "-Infinity",
    }
}
