//! From JSON to WIT values. This is also the check against the schema.

use super::{Argument, Function, Integer, Type, typed};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value};
use toolcell_core::{Limits, Size, text};
use wasmtime::component::Val;

const VAL: usize = size_of::<Val>();

impl Function {
    /// Takes the strings out of `arguments`. The error names the field and what was expected.
    ///
    /// `pay` is asked before the values grow by a number of bytes. If it refuses, decoding stops.
    pub fn decode(
        &self,
        arguments: &mut Value,
        limits: &Limits,
        pay: &mut dyn FnMut(usize) -> bool,
    ) -> Result<Vec<Argument>, String> {
        let mut decoder = Decoder { size: 0, paid: 0, limit: limits.memory, pay };
        let is_typed = typed::path(self).is_some();
        let members = arguments.as_object_mut().ok_or("the arguments must be an object")?;
        if self.params.is_empty() {
            members.clear();
        }
        let arguments = fields(&self.params, members, |ty, value| match ty {
            Type::Bytes if is_typed => decoder.bytes(value, 1).map(Argument::Bytes),
            _ => decoder.value(ty, value).map(Argument::Value),
        });
        arguments.map_err(Misfit::explain)
    }
}

struct Misfit {
    /// Innermost first.
    path: Vec<String>,
    why: String,
}

impl Misfit {
    fn new(why: impl Into<String>) -> Self {
        Self { path: Vec::new(), why: why.into() }
    }

    fn within(mut self, step: impl ToString) -> Self {
        self.path.push(step.to_string());
        self
    }

    fn explain(mut self) -> String {
        self.path.reverse();
        text::line(&format!("`{}` {}", text::name(&self.path.join(".")), self.why), 600)
    }
}

fn must_be(what: impl std::fmt::Display) -> Misfit {
    Misfit::new(format!("must be {what}"))
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> Misfit {
    must_be(format_args!("one of: {}", names.collect::<Vec<_>>().join(", ")))
}

fn fields<T>(
    types: &[(String, Type)],
    members: &mut Map<String, Value>,
    mut decode: impl FnMut(&Type, &mut Value) -> Result<T, Misfit>,
) -> Result<Vec<T>, Misfit> {
    if let Some(stray) = members.keys().find(|key| types.iter().all(|(name, _)| name != *key)) {
        let names: Vec<_> = types.iter().map(|(name, _)| name.as_str()).collect();
        return Err(Misfit::new(format!("is not expected; the fields are: {}", names.join(", "))).within(stray));
    }
    let field = |(name, ty): &(String, Type)| {
        let decoded = match (members.get_mut(name), ty) {
            (Some(value), _) => decode(ty, value),
            (None, Type::Option(_)) => decode(ty, &mut Value::Null),
            (None, _) => Err(Misfit::new(format!("is required ({ty})"))),
        };
        decoded.map_err(|misfit| misfit.within(name))
    };
    types.iter().map(field).collect()
}

/// Counts what it makes, since no limiter sees the host's own allocations.
struct Decoder<'a> {
    size: usize,
    paid: usize,
    limit: Size,
    pay: &'a mut dyn FnMut(usize) -> bool,
}

impl Decoder<'_> {
    /// Pays in steps, since each payment touches counters that all cores share.
    fn is_paid_for(&mut self) -> bool {
        const STEP: usize = 16 * 1024;
        let owed = self.size - self.paid;
        if owed < STEP {
            return true;
        }
        self.paid = self.size;
        (self.pay)(owed)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Misfit> {
        self.size = self.size.saturating_add(bytes);
        if self.size > self.limit.0 || !self.is_paid_for() {
            return Err(Misfit::new(format!(
                "would take more than {} once decoded, the limit that `memory` sets",
                self.limit
            )));
        }
        Ok(())
    }

    fn name(&mut self, name: &str) -> Result<String, Misfit> {
        self.spend(size_of::<String>() + name.len()).map(|()| name.to_owned())
    }

    fn value(&mut self, ty: &Type, value: &mut Value) -> Result<Val, Misfit> {
        self.spend(VAL)?;
        Ok(match (ty, value) {
            (Type::Bool, value) => Val::Bool(value.as_bool().ok_or_else(|| must_be("true or false"))?),
            (Type::Integer(width), value) => integer(*width, value)?,
            (Type::F64, value) => Val::Float64(float(value)?),
            (Type::F32, value) => match float(value)? {
                wide if wide.is_finite() && (wide as f32).is_infinite() => {
                    return Err(must_be("within the range of a 32-bit float"));
                }
                wide => Val::Float32(wide as f32),
            },
            (Type::Char, value) => Val::Char(
                value
                    .as_str()
                    .and_then(|text| text.parse().ok())
                    .ok_or_else(|| must_be("a string of one character"))?,
            ),
            (Type::String, Value::String(text)) => {
                self.spend(text.len()).map(|()| Val::String(std::mem::take(text)))?
            }
            (Type::String, _) => return Err(must_be("a string")),
            (Type::Bytes, value) => Argument::Bytes(self.bytes(value, VAL)?).into(),
            (Type::List(item), Value::Array(items)) => Val::List(self.items(std::iter::repeat(&**item), items)?),
            (Type::Tuple(types), Value::Array(items)) if types.len() == items.len() => {
                Val::Tuple(self.items(types.iter(), items)?)
            }
            (Type::Tuple(types), _) => return Err(must_be(format_args!("an array of {} items", types.len()))),
            (Type::Enum(names), value) => Val::Enum(self.choice(names, value)?),
            (Type::Flags(names), Value::Array(items)) => {
                Val::Flags(items.iter().map(|item| self.choice(names, item)).collect::<Result<_, _>>()?)
            }
            (Type::List(_) | Type::Flags(_), _) => return Err(must_be("an array")),
            (Type::Record(types), Value::Object(members)) => {
                let values = fields(types, members, |ty, value| self.value(ty, value))?;
                Val::Record(
                    types
                        .iter()
                        .zip(values)
                        .map(|((name, _), value)| Ok((self.name(name)?, value)))
                        .collect::<Result<_, _>>()?,
                )
            }
            (Type::Record(_), _) => return Err(must_be("an object")),
            (Type::Option(_), Value::Null) => Val::Option(None),
            (Type::Option(inner), value) if ty.cases().is_none() => Val::Option(Some(self.value(inner, value)?.into())),
            (Type::Option(_) | Type::Variant(_) | Type::Result(..), value) => self.tagged(ty, value)?,
        })
    }

    fn items<'a>(&mut self, types: impl Iterator<Item = &'a Type>, items: &mut [Value]) -> Result<Vec<Val>, Misfit> {
        types
            .zip(items)
            .enumerate()
            .map(|(at, (ty, item))| self.value(ty, item).map_err(|misfit| misfit.within(at)))
            .collect()
    }

    fn choice(&mut self, names: &[String], value: &Value) -> Result<String, Misfit> {
        self.name(names.iter().find(|name| value == *name).ok_or_else(|| one_of(names.iter().map(String::as_str)))?)
    }

    fn tagged(&mut self, ty: &Type, value: &mut Value) -> Result<Val, Misfit> {
        let cases = ty.cases().unwrap_or_default();
        let is_tagged = |members: &&mut Map<_, _>| members.keys().all(|key| key == "tag" || key == "val");
        let members =
            value.as_object_mut().filter(is_tagged).ok_or_else(|| must_be("an object with `tag` and perhaps `val`"))?;
        let case = cases.iter().find(|(name, _)| members.get("tag").is_some_and(|tag| tag == name));
        let (name, inner) = *case.ok_or_else(|| one_of(cases.iter().map(|(name, _)| *name)).within("tag"))?;
        let payload = match (inner, members.entry("val").or_insert(Value::Null)) {
            (Some(inner), value) => Some(Box::new(self.value(inner, value).map_err(|misfit| misfit.within("val"))?)),
            (None, Value::Null) => None,
            (None, _) => return Err(Misfit::new(format!("is not expected: `{name}` carries nothing")).within("val")),
        };
        Ok(match ty {
            Type::Option(_) => Val::Option(payload),
            Type::Result(..) => Val::Result(if name == "ok" { Ok(payload) } else { Err(payload) }),
            _ => Val::Variant(self.name(name)?, payload),
        })
    }

    /// Each byte will take `cost` bytes.
    fn bytes(&mut self, value: &mut Value, cost: usize) -> Result<Vec<u8>, Misfit> {
        let bytes = match value.take() {
            Value::String(text) => base64(&text),
            Value::Array(items) => items.iter().map(|item| u8::try_from(item.as_u64()?).ok()).collect(),
            _ => None,
        };
        let bytes = bytes.ok_or_else(|| must_be("a Base64 string, or an array of numbers from 0 to 255"))?;
        self.spend(bytes.len().saturating_mul(cost)).map(|()| bytes)
    }
}

/// Also unpadded, URL-safe, or wrapped into lines as the `base64` command does.
fn base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    const ENGINE: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    ENGINE
        .decode(text)
        .or_else(|_| ENGINE.decode(text.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/")))
        .ok()
}

fn integer(width: Integer, value: &Value) -> Result<Val, Misfit> {
    let (minimum, maximum) = width.bounds();
    // JSON Schema counts 10.0 as an integer.
    let whole = || {
        value
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() <= toolcell_core::json::LARGEST_EXACT)
            .map(|float| float as i128)
    };
    let number = value.as_number().and_then(serde_json::Number::as_i128).or_else(whole);
    let number = number.filter(|number| (minimum.into()..=maximum.into()).contains(number));
    let number = number.ok_or_else(|| must_be(format_args!("an integer from {minimum} to {maximum}")))?;
    Ok(match width {
        Integer::U8 => Val::U8(number as _),
        Integer::U16 => Val::U16(number as _),
        Integer::U32 => Val::U32(number as _),
        Integer::U64 => Val::U64(number as _),
        Integer::S8 => Val::S8(number as _),
        Integer::S16 => Val::S16(number as _),
        Integer::S32 => Val::S32(number as _),
        Integer::S64 => Val::S64(number as _),
    })
}

fn float(value: &Value) -> Result<f64, Misfit> {
    match value.as_str() {
        Some("NaN") => Ok(f64::NAN),
        Some("Infinity") => Ok(f64::INFINITY),
        Some("-Infinity") => Ok(f64::NEG_INFINITY),
        _ => value.as_f64().ok_or_else(|| must_be("a number")),
    }
}
