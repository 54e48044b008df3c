//! The settings of a WASI command, and `[components.NAME.commands.TOOL]`.

use super::command_template::is_name;
use super::{Folder, Template};
use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};
use std::collections::BTreeMap;

/// The keys of a parameter that are toolcell's, and not those of JSON Schema.
const OWN_KEYS: [&str; 4] = ["optional", "flag", "allow-options", "base64"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandSettings {
    pub workdir: Option<Folder>,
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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Command")]
pub(super) struct CommandEntry {
    /// What the tool does, for the model to read.
    description: Option<String>,
    /// The command's arguments. `{name}` stands for a parameter, here and in the keys below. Arguments in an inner
    /// array are left out together, and repeated together.
    args: Vec<Argument>,
    /// Its standard input.
    stdin: Option<String>,
    /// Files to put into the scratch folder, as names and texts.
    files: BTreeMap<String, String>,
    /// Files to return from the scratch folder.
    collect: Vec<String>,
    params: BTreeMap<String, Parameter>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an argument is a text, or an array of texts")]
enum Argument {
    One(String),
    Group(Vec<String>),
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

pub(super) fn workdir(path: &str, grants: &[Folder]) -> Result<Folder> {
    let workdir = Folder::find(grants, path)?;
    ensure!(
        workdir.guest == "/" || grants.iter().all(|grant| grant.guest != "/"),
        "most programs start relative paths in the folder that is granted at \"/\"; grant it at another path"
    );
    Ok(workdir)
}

pub(super) fn success(statuses: &[i32]) -> Result<Vec<i32>> {
    ensure!(!statuses.is_empty(), "every call would fail; name at least one status, like [0, 1]");
    Ok(statuses.to_vec())
}

impl CommandEntry {
    pub(super) fn resolve(&self, name: &str) -> Result<TypedCommand> {
        for name in self.params.keys().map(String::as_str).chain([name]) {
            ensure!(is_name(name), "`{name}` cannot be a name; use 1 to 64 ASCII letters, digits, `_` and `-`");
        }
        let parse_all = |texts: &[String]| texts.iter().map(|text| Template::parse(text)).collect::<Result<Vec<_>>>();
        let group = |argument: &Argument| match argument {
            Argument::One(text) => parse_all(std::slice::from_ref(text)),
            Argument::Group(texts) => parse_all(texts),
        };
        let file = |(name, text): (&String, &String)| Ok((Template::parse(name)?, Template::parse(text)?));
        let command = TypedCommand {
            description: self.description.clone(),
            input_schema: self.input_schema()?,
            params: self.params.clone(),
            args: self.args.iter().map(group).collect::<Result<_>>()?,
            stdin: self.stdin.as_deref().map(Template::parse).transpose()?,
            files: self.files.iter().map(file).collect::<Result<_>>()?,
            collect: parse_all(&self.collect)?,
        };
        command.check_parameters()?;
        Ok(command)
    }

    fn input_schema(&self) -> Result<Value> {
        let property = |(name, parameter): (&String, &Parameter)| {
            Ok((name.clone(), parameter.schema().with_context(|| format!("the parameter `{name}`"))?))
        };
        let properties: Value = self.params.iter().map(property).collect::<Result<_>>()?;
        let required: Vec<_> = self.params.iter().filter(|(_, it)| it.is_required()).map(|(name, _)| name).collect();
        Ok(json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }))
    }
}

impl TypedCommand {
    fn check_parameters(&self) -> Result<()> {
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

    fn is_required(&self) -> bool {
        !self.optional && self.default.is_none() && self.flag.is_none()
    }

    fn schema(&self) -> Result<Value> {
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
        let schema = Value::Object(members);
        let validator = jsonschema::options().offline().build(&schema).map_err(|error| anyhow!("{error}"))?;
        for value in self.choices.iter().flatten().chain(&self.default) {
            validator.validate(value).map_err(|error| anyhow!("{error}; correct its `default` or `enum`"))?;
        }
        Ok(schema)
    }
}
