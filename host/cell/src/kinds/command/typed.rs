//! A tool that the config makes of a command. A value fills a part of one argument, and no shell ever sees it.

use super::generic::decode_base64;
use super::invocation::Invocation;
use super::scratch_path::ScratchPath;
use serde_json::Value;
use std::borrow::Cow;
use toolcell_core::{Entry, Piece, Template, TypedCommand, object};

pub(super) fn entry(name: &str, command: &TypedCommand, description: Option<&str>) -> Entry {
    let mut entry = object([("name", name.into()), ("inputSchema", command.input_schema.clone())]);
    let description = command.description.as_deref().or(description);
    entry.extend(description.map(|text| ("description".to_owned(), text.into())));
    entry
}

/// Fills the templates of one call.
struct Filler<'a> {
    command: &'a TypedCommand,
    arguments: &'a Value,
    /// Is asked before each copy, since a long value beside an array is copied for each item.
    pay: &'a mut dyn FnMut(usize) -> bool,
}

/// What one template came to.
struct Filled<'a> {
    bytes: Vec<u8>,
    /// The parameter whose value made it start with a `-` that the operator has not allowed.
    posing: Option<&'a str>,
}

/// `arguments` fit the tool's schema.
pub(super) fn invocation(
    command: &TypedCommand,
    arguments: &Value,
    pay: &mut dyn FnMut(usize) -> bool,
) -> Result<Invocation, String> {
    let mut filler = Filler { command, arguments, pay };
    let mut invocation = Invocation::default();
    let mut takes_options = true;
    for group in &command.args {
        let all = filler.fill_group(group)?;
        let ends_options = !all.is_empty() && group.last().is_some_and(|template| template.is_text("--"));
        for filled in all {
            if let Some(name) = filled.posing.filter(|_| takes_options) {
                return Err(format!("`{name}` must not start with `-`, as the program would take it for an option"));
            }
            invocation.args.push(filled.into_text());
        }
        takes_options &= !ends_options;
    }
    if let Some(template) = &command.stdin {
        invocation.stdin = filler.fill(template)?.pop().map(|filled| filled.bytes).unwrap_or_default();
    }
    for (name, content) in &command.files {
        if let Some((name, content)) = filler.fill(name)?.pop().zip(filler.fill(content)?.pop()) {
            invocation.files.push((ScratchPath::new(&name.into_text())?, content.bytes));
        }
    }
    for template in &command.collect {
        for name in filler.fill(template)? {
            invocation.collect.push(ScratchPath::new(&name.into_text())?);
        }
    }
    Ok(invocation)
}

impl<'a> Filler<'a> {
    fn fill(&mut self, template: &'a Template) -> Result<Vec<Filled<'a>>, String> {
        self.fill_group(std::slice::from_ref(template))
    }

    /// Gives nothing if a parameter in the group is left out, and the whole group for each item if it has an array.
    fn fill_group(&mut self, group: &'a [Template]) -> Result<Vec<Filled<'a>>, String> {
        let values = group.iter().flat_map(Template::parameters).map(|name| self.value(name));
        let Some(values) = values.collect::<Option<Vec<_>>>() else { return Ok(Vec::new()) };
        let array = values.iter().find_map(|value| value.as_array());
        let items = array.into_iter().flatten().map(Some).chain(array.is_none().then_some(None));
        let parts = items.flat_map(|item| group.iter().map(move |template| (template, item)));
        parts.map(|(template, item)| self.fill_once(template, item)).collect()
    }

    fn value(&self, name: &str) -> Option<&'a Value> {
        let parameter = &self.command.params[name];
        let value = self.arguments.get(name).or(parameter.default.as_ref());
        value.filter(|value| parameter.flag.is_none() || **value == true)
    }

    fn fill_once(&mut self, template: &'a Template, item: Option<&'a Value>) -> Result<Filled<'a>, String> {
        let mut filled = Filled { bytes: Vec::new(), posing: None };
        for piece in &template.0 {
            let part = match piece {
                Piece::Text(text) => text.as_bytes().into(),
                Piece::Parameter(name) => {
                    let whole = self.value(name).unwrap_or(&Value::Null);
                    let part = self.spell(name, item.filter(|_| whole.is_array()).unwrap_or(whole))?;
                    let starts_option = filled.bytes.is_empty() && part.starts_with(b"-");
                    if starts_option && !self.command.params[name].may_be_option(whole) {
                        filled.posing = Some(name);
                    }
                    part
                }
            };
            if !(self.pay)(part.len() + size_of::<Filled>()) {
                return Err("the command line is too long".into());
            }
            filled.bytes.extend_from_slice(&part);
        }
        Ok(filled)
    }

    fn spell(&self, name: &str, value: &'a Value) -> Result<Cow<'a, [u8]>, String> {
        let parameter = &self.command.params[name];
        Ok(match (&parameter.flag, value) {
            (Some(flag), _) => flag.as_bytes().into(),
            (None, Value::String(text)) if parameter.base64 => decode_base64(text, name)?.into(),
            (None, Value::String(text)) => text.as_bytes().into(),
            // JSON Schema counts 3.0 as an integer, and a program that wants one does not.
            (None, Value::Number(number)) if number.is_f64() => {
                number.as_f64().unwrap_or_default().to_string().into_bytes().into()
            }
            (None, other) => other.to_string().into_bytes().into(),
        })
    }
}

impl Filled<'_> {
    /// The config keeps Base64 out of all that must be text.
    fn into_text(self) -> String {
        String::from_utf8(self.bytes).unwrap_or_default()
    }
}
