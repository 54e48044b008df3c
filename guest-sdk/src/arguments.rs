//! From a tool's arguments to a function's.

use crate::long_text::LongText;
use crate::{Error, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::any::Any;

/// A type that a tool can take.
#[diagnostic::on_unimplemented(
    message = "a tool cannot take `{Self}` as an argument",
    note = "put `#[toolcell_sdk::data]` on the type, or derive `Deserialize` and `JsonSchema`"
)]
pub trait Argument {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Argument for T {}

/// Finds the argument of a name, among those that serde reads in the ordinary way.
type Lookup<T> = for<'a> fn(&'a mut T, &str) -> Option<&'a mut dyn Any>;

/// Reads a tool's arguments. A text that makes up most of them takes over their memory, and is never held twice.
pub fn parse_arguments<T: DeserializeOwned>(json: String, lookup: Lookup<T>) -> Result<T> {
    if let Some(long) = LongText::find(&json)
        // Not `parse`, whose second try would take the last of a repeated key.
        && let Ok(mut arguments) = serde_json::from_str(&long.emptied(&json))
        && let Some(text) = lookup(&mut arguments, long.key(&json)).and_then(as_text)
    {
        *text = long.take(json).ok_or_else(|| Error::invalid_params("invalid arguments: a text has a bad escape"))?;
        return Ok(arguments);
    }
    parse(&json)
}

fn as_text(argument: &mut dyn Any) -> Option<&mut String> {
    if argument.is::<String>() { argument.downcast_mut() } else { argument.downcast_mut::<Option<String>>()?.as_mut() }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).or_else(|error| {
        // JSON Schema counts 10.0 as an integer, and serde does not.
        let retry = serde_json::from_str(json).ok().map(|mut value| {
            whole_floats_to_integers(&mut value);
            value.to_string()
        });
        retry
            .and_then(|json| serde_json::from_str(&json).ok())
            .ok_or_else(|| Error::invalid_params(format_args!("invalid arguments: {error}")))
    })
}

fn whole_floats_to_integers(value: &mut Value) {
    const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(whole_floats_to_integers),
        Value::Object(members) => members.values_mut().for_each(whole_floats_to_integers),
        Value::Number(number) if number.is_f64() => {
            if let Some(n) = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() <= LARGEST_EXACT) {
                *value = Value::from(n as i64);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_of_a_repeated_key_counts_as_it_does_for_the_host() {
        #[derive(serde::Deserialize)]
        struct Arguments {
            text: String,
        }
        let json = format!(r#"{{"text":"{}","text":"checked"}}"#, "x".repeat(20_000));
        let parsed: Arguments = super::parse_arguments(json, |all: &mut Arguments, _| Some(&mut all.text)).unwrap();
        assert_eq!(parsed.text, "checked");
    }
}
