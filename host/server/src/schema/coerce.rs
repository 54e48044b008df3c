//! Models often send `"10"` for 10, or an object as a string. This converts such a value where the
//! schema rules out what was sent and nothing is lost. Agent frameworks also send `null` for each option that is not
//! set, and such a member is left out.

use serde_json::Value;
use toolcell_core::json::{self, Extent};
use toolcell_core::keywords::{alternatives, of_item, of_member, types_of};

/// Converts in place, and says whether anything changed. JSON parsed out of strings may take `room` bytes.
pub(super) fn coerce(value: &mut Value, schema: &Value, room: usize) -> bool {
    Coercion { root: schema, room }.visit(value, vec![schema], 0)
}

struct Coercion<'a> {
    root: &'a Value,
    room: usize,
}

impl<'a> Coercion<'a> {
    /// `schemas` are the alternatives that `value` might be meant to fit.
    fn visit(&mut self, value: &mut Value, schemas: Vec<&'a Value>, depth: usize) -> bool {
        let Some(schemas) = alternatives(schemas, self.root).filter(|schemas| !schemas.is_empty()) else {
            return false;
        };
        let wanted: Vec<_> = schemas.iter().flat_map(|schema| types_of(schema)).collect();
        let mut changed = false;
        if !fits(value, &wanted)
            && !schemas.iter().copied().any(is_open)
            && let Some(converted) = self.convert(value, &wanted, depth)
        {
            (*value, changed) = (converted, true);
        }
        match value {
            Value::Object(members) => {
                members.retain(|name, member| {
                    let of_member = of_member(&schemas, name);
                    // An entry of a map is data, and is never left out.
                    let is_parameter = || schemas.iter().any(|schema| schema["properties"].get(name).is_some());
                    let is_unset = member.is_null()
                        && is_parameter()
                        && !is_required(&schemas, name)
                        && self.rules_out_null(&of_member);
                    changed |= is_unset || self.visit(member, of_member, depth + 1);
                    !is_unset
                });
            }
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    changed |= self.visit(item, of_item(&schemas, at), depth + 1);
                }
            }
            _ => {}
        }
        changed
    }

    fn rules_out_null(&self, schemas: &[&'a Value]) -> bool {
        let takes_null = |schema: &&Value| {
            let choices =
                schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice));
            (is_open(schema) || types_of(schema).any(|ty| ty == "null"))
                && choices.is_none_or(|choices| choices.contains(&Value::Null))
        };
        !schemas.is_empty() && alternatives(schemas.to_vec(), self.root).is_some_and(|all| !all.iter().any(takes_null))
    }

    fn convert(&mut self, value: &Value, wanted: &[&str], depth: usize) -> Option<Value> {
        let converted = match value {
            Value::String(text) => {
                let extent = Extent::of(text.as_bytes());
                self.room = self
                    .room
                    .checked_sub(extent.tree_size())
                    .filter(|_| depth + extent.depth <= json::MAX_DEPTH && json::vet(text).is_ok())?;
                let parsed: Value = serde_json::from_str(text).ok()?;
                // A number with more digits than a float holds would be rounded.
                let digits = text.trim_matches(['0', '.', '-', ' ']).bytes().filter(u8::is_ascii_digit).count();
                let is_exact = !parsed.is_f64() || digits <= f64::DIGITS as usize;
                is_exact.then_some(parsed)?
            }
            // A float is left alone, because the parser has already made 1.1 of 1.10.
            Value::Number(number) if !number.is_f64() => number.to_string().into(),
            Value::Bool(flag) => flag.to_string().into(),
            _ => return None,
        };
        fits(&converted, wanted).then_some(converted)
    }
}

/// Whether it says nothing of a value's type, and leaves that to no other schema.
fn is_open(schema: &Value) -> bool {
    let stands_for_others = ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
    *schema != false && schema.get("type").is_none() && !stands_for_others
}

/// Whether each alternative that has properties requires this one.
fn is_required(schemas: &[&Value], name: &str) -> bool {
    let requires = |schema: &&Value| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
    let mut objects = schemas.iter().filter(|schema| schema.get("properties").is_some()).peekable();
    objects.peek().is_some() && objects.all(requires)
}

fn fits(value: &Value, types: &[&str]) -> bool {
    types.iter().any(|ty| match (*ty, value) {
        ("integer", Value::Number(number)) => number.as_f64().is_some_and(|number| number.fract() == 0.0),
        ("null", Value::Null)
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_))
        | ("string", Value::String(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_)) => true,
        _ => false,
    })
}
