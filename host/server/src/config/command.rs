//! The settings of a WASI command, and `[components.NAME.commands.TOOL]`.

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use toolcell_core::{Parameter, Template, TypedCommand, is_portable_name};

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

pub(super) fn success(statuses: &[i32]) -> Result<Vec<i32>> {
    ensure!(!statuses.is_empty(), "every call would fail; name at least one status, like [0, 1]");
    Ok(statuses.to_vec())
}

impl CommandEntry {
    pub(super) fn resolve(&self, name: &str) -> Result<TypedCommand> {
        for name in self.params.keys().map(String::as_str).chain([name]) {
            ensure!(
                is_portable_name(name),
                "`{name}` cannot be a name; use 1 to 64 ASCII letters, digits, `_` and `-`"
            );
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
            Ok((name.clone(), checked_schema(parameter).with_context(|| format!("the parameter `{name}`"))?))
        };
        let properties: Value = self.params.iter().map(property).collect::<Result<_>>()?;
        let required: Vec<_> = self.params.iter().filter(|(_, it)| it.is_required()).map(|(name, _)| name).collect();
        Ok(json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }))
    }
}

fn checked_schema(parameter: &Parameter) -> Result<Value> {
    let schema = parameter.schema()?;
    let validator = jsonschema::options().offline().build(&schema).map_err(|error| anyhow!("{error}"))?;
    for value in parameter.written_values() {
        validator.validate(value).map_err(|error| anyhow!("{error}; correct its `default` or `enum`"))?;
    }
    Ok(schema)
}
