//! A request's `params`, split in one pass. Each value stays text until a handler wants it.

use crate::json;
use crate::jsonrpc::Error;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// Any member but `arguments`, `inputResponses` and `requestState`.
const MAX_SMALL: usize = 256 * 1024;

type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Params<'a> {
    #[serde(rename = "_meta")]
    pub(super) meta: Raw<'a>,
    pub(super) name: Raw<'a>,
    pub(super) uri: Raw<'a>,
    pub(super) arguments: Raw<'a>,
    pub(super) input_responses: Raw<'a>,
    pub(super) request_state: Raw<'a>,
    pub(super) cursor: Raw<'a>,
    pub(super) level: Raw<'a>,
    pub(super) r#ref: Raw<'a>,
    pub(super) argument: Raw<'a>,
    pub(super) context: Raw<'a>,
    pub(super) notifications: Raw<'a>,
    pub(super) protocol_version: Raw<'a>,
    pub(super) capabilities: Raw<'a>,
    pub(super) request_id: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(super) version: Raw<'a>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(super) capabilities: Raw<'a>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub(super) log_level: Raw<'a>,
    #[serde(rename = "progressToken")]
    pub(super) progress_token: Raw<'a>,
    pub(super) traceparent: Raw<'a>,
}

impl<'a> Params<'a> {
    pub(super) fn parse(json: &'a str) -> Result<(Self, Meta<'a>), Error> {
        // Serialisers of some languages write an empty map so.
        let params: Self = if json == "[]" { Self::default() } else { object(json, "params")? };
        let meta = params.meta.map(|meta| object(small(meta, "_meta")?, "_meta")).transpose()?;
        Ok((params, meta.unwrap_or_default()))
    }

    /// A JSON object. One that was sent as a string is taken out of it.
    pub(super) fn arguments(&self) -> Result<std::borrow::Cow<'a, str>, Error> {
        let is_object = |json: &str| {
            json.trim_start().starts_with('{') && json::Shape::of(json.as_bytes()).depth <= json::MAX_DEPTH
        };
        match self.arguments.map_or("{}", RawValue::get) {
            "[]" | r#""""# => Ok("{}".into()),
            json if json.starts_with('{') => Ok(json.into()),
            json => (serde_json::from_str::<String>(json).ok().filter(|inner| is_object(inner)).map(Into::into))
                .ok_or_else(|| Error::invalid_params("`arguments` must be an object")),
        }
    }
}

fn object<'a, T: Deserialize<'a>>(json: &'a str, field: &str) -> Result<T, Error> {
    if !json.starts_with('{') {
        return Err(Error::invalid_params(format!("`{field}` must be an object")));
    }
    serde_json::from_str(json).map_err(|error| misfit(field, &error))
}

fn small<'a>(raw: &'a RawValue, field: &str) -> Result<&'a str, Error> {
    let json = Some(raw.get()).filter(|json| json.len() <= MAX_SMALL);
    json.ok_or_else(|| Error::invalid_params(format!("`{field}` is longer than {MAX_SMALL} bytes")))
}

fn misfit(field: &str, error: &serde_json::Error) -> Error {
    Error::invalid_params(format!("`{field}`: {}", json::reason(error)))
}

pub(super) fn optional<T: DeserializeOwned>(raw: Raw, field: &str) -> Result<Option<T>, Error> {
    raw.map(|raw| serde_json::from_str(small(raw, field)?).map_err(|error| misfit(field, &error))).transpose()
}

pub(super) fn required<T: DeserializeOwned>(raw: Raw, field: &str) -> Result<T, Error> {
    optional(raw, field)?.ok_or_else(|| Error::invalid_params(format!("`{field}` is missing")))
}

/// An object of strings, as prompts and completions take. A number or a boolean stands for its text.
pub(super) fn texts(json: &str, field: &str) -> Result<Vec<(String, String)>, Error> {
    const MAX_NODES: usize = 4096;
    if json::Shape::of(json.as_bytes()).nodes > MAX_NODES {
        return Err(Error::invalid_params(format!("`{field}` has more than {MAX_NODES} keys and values")));
    }
    let text = |(name, raw): (String, &RawValue)| match serde_json::from_str(raw.get()) {
        Ok(Value::String(text)) => Some(Ok((name, text))),
        Ok(Value::Number(_) | Value::Bool(_)) => Some(Ok((name, raw.get().to_owned()))),
        Ok(Value::Null) => None,
        _ => Some(Err(Error::invalid_params(format!("`{}` must be a string", crate::text::name(&name))))),
    };
    object::<BTreeMap<String, &RawValue>>(json, field)?.into_iter().filter_map(text).collect()
}
