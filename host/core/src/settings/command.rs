//! How a WASI command is run, and the typed tools that the config makes of it.

use super::Template;
use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};
use std::collections::BTreeMap;

/// The keys of a parameter that are toolcell's, and not those of JSON Schema.
const OWN_KEYS: [&str; 4] = ["optional", "flag", "allow-options", "base64"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandSettings {
    /// The path in the guest at which relative paths start.
    pub workdir: Option<String>,
    pub success: Option<Vec<i32>>,
    pub tools: BTreeMap<String, TypedCommand>,
}

/// One way to run a command, with parameters of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypedCommand {
    pub description: Option<String>,
    pub input_schema: Value,
    pub params: BTreeMap<String, Parameter>,
    /// The arguments of one group are left out together, and repeated together.
    pub args: Vec<Vec<Template>>,
    pub stdin: Option<Template>,
    /// Each with its name first.
    pub files: Vec<(Template, Template)>,
    pub collect: Vec<Template>,
}

/// Apart from [`OWN_KEYS`], what is serialized is the parameter's JSON Schema.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Parameter {
    /// The default is "string", unless there is an `enum` or a `flag`.
    #[serde(rename = "type")]
    ty: Option<ParameterType>,
    description: Option<String>,
    #[serde(rename = "enum")]
    choices: Option<Vec<Value>>,
    pub default: Option<Value>,
    minimum: Option<Number>,
    maximum: Option<Number>,
    pattern: Option<String>,
    min_length: Option<u64>,
    max_length: Option<u64>,
    /// The schema of each item of an array. The default is strings.
    items: Option<Value>,
    min_items: Option<u64>,
    max_items: Option<u64>,
    /// Whether it may be left out, and with it each argument that it is part of.
    optional: bool,
    /// Makes it a boolean that stands for this text if true, and is left out if false.
    pub flag: Option<String>,
    /// Whether its value may begin an argument with `-`.
    #[serde(rename = "allow-options")]
    allow_options: bool,
    /// Whether the value is Base64, which is decoded for a file or for standard input.
    pub base64: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ParameterType {
    String,
    Integer,
    Number,
    Boolean,
    Array,
}

impl CommandSettings {
    pub fn is_default(&self) -> bool {
        self.workdir.is_none() && self.success.is_none() && self.tools.is_empty()
    }

    pub fn is_success(&self, status: i32) -> bool {
        self.success.as_deref().unwrap_or(&[0]).contains(&status)
    }
}

impl TypedCommand {
    /// Refuses a template that names no parameter, and a parameter that no template names.
    pub fn check_parameters(&self) -> Result<()> {
        let alone = std::slice::from_ref;
        let lists = self.args.iter().map(Vec::as_slice).chain(self.collect.iter().map(alone));
        let lists = lists.map(|group| (group, 1, false));
        let names = self.files.iter().map(|(name, _)| (alone(name), 0, false));
        let contents = self.files.iter().map(|(_, text)| text).chain(&self.stdin).map(|text| (alone(text), 0, true));
        let mut unused: Vec<_> = self.params.keys().collect();
        for (group, max_arrays, takes_bytes) in lists.chain(names).chain(contents) {
            let mut arrays = 0;
            for name in group.iter().flat_map(Template::parameters) {
                let parameter = self.params.get(name).with_context(|| {
                    format!("`{{{name}}}` is no parameter; add `params.{name}`, or write the braces twice")
                })?;
                arrays += usize::from(parameter.ty == Some(ParameterType::Array));
                ensure!(arrays <= max_arrays, "the array `{name}` needs an entry of `args` or `collect` to itself");
                ensure!(takes_bytes || !parameter.base64, "`{name}` is Base64, so use it in `files` or `stdin` alone");
                unused.retain(|other| *other != name);
            }
        }
        unused
            .first()
            .map_or(Ok(()), |name| Err(anyhow!("`params.{name}` is never used; write `{{{name}}}` somewhere")))
    }
}

impl Parameter {
    /// The operator has seen each value of an `enum`, the `flag` and the `default`.
    pub fn may_be_option(&self, value: &Value) -> bool {
        self.allow_options || self.flag.is_some() || self.choices.is_some() || self.default.as_ref() == Some(value)
    }

    pub fn is_required(&self) -> bool {
        !self.optional && self.default.is_none() && self.flag.is_none()
    }

    /// The values that the operator has written, each of which must fit [`Self::schema`].
    pub fn written_values(&self) -> impl Iterator<Item = &Value> {
        self.choices.iter().flatten().chain(&self.default)
    }

    pub fn schema(&self) -> Result<Value> {
        let are_all = |is: fn(&Value) -> bool| self.choices.iter().flatten().all(is);
        let ty = self.ty.unwrap_or(match () {
            () if self.flag.is_some() => ParameterType::Boolean,
            () if are_all(Value::is_string) => ParameterType::String,
            () => ParameterType::Number,
        });
        ensure!(self.flag.is_none() || ty == ParameterType::Boolean, "a `flag` is a boolean; remove its `type`");
        ensure!(!self.base64 || ty == ParameterType::String, "Base64 is a string; remove its `type`");
        let items = self.items.clone().or((ty == ParameterType::Array).then(|| json!({ "type": "string" })));
        let mut members: serde_json::Map<_, _> =
            serde_json::from_value(json!(Self { ty: Some(ty), items, ..self.clone() }))?;
        members.retain(|key, value| !value.is_null() && !OWN_KEYS.contains(&key.as_str()));
        members.extend(self.base64.then(|| ("contentEncoding".to_owned(), "base64".into())));
        Ok(Value::Object(members))
    }
}
