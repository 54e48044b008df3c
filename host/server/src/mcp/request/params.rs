//! A request's `params`, split in one pass. Each value stays text until a handler wants it.

use crate::jsonrpc::Error;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;
use toolcell_core::json;

pub(in crate::mcp) const MAX_URI: usize = 8 * 1024;
/// The length of any member but `arguments`, `inputResponses` and `requestState`.
const MAX_SMALL: usize = 256 * 1024;

type Raw<'a> = Option<&'a str>;

macro_rules! members {
    ($name:ident { $($field:ident: $key:literal,)* }) => {
        #[derive(Default)]
        pub(in crate::mcp) struct $name<'a> {
            $(pub(in crate::mcp) $field: Raw<'a>,)*
        }

        impl<'a> $name<'a> {
            /// Null counts as absent, and `[]` as the empty map that some languages write so.
            /// A repeated member is refused, since a proxy might have read the other.
            fn split(json: &'a str, field: &str) -> Result<Self, Error> {
                if !json.starts_with('{') && json != "[]" {
                    return Err(Error::invalid_params(format!("`{field}` must be an object")));
                }
                let mut found = Self::default();
                for (key, value) in json::members(json) {
                    let place = match &*key {
                        $($key => &mut found.$field,)*
                        _ => continue,
                    };
                    if place.replace(value).is_some() {
                        return Err(Error::invalid_params(format!("`{field}` has `{key}` twice")));
                    }
                }
                let read = |value| if value == "[]" { Some("{}") } else { (value != "null").then_some(value) };
                Ok(Self { $($field: found.$field.and_then(read),)* })
            }
        }
    };
}

members!(Params {
    meta: "_meta",
    name: "name",
    uri: "uri",
    arguments: "arguments",
    input_responses: "inputResponses",
    request_state: "requestState",
    cursor: "cursor",
    level: "level",
    r#ref: "ref",
    argument: "argument",
    context: "context",
    notifications: "notifications",
    protocol_version: "protocolVersion",
    capabilities: "capabilities",
    request_id: "requestId",
    task_id: "taskId",
});

members!(Meta {
    version: "io.modelcontextprotocol/protocolVersion",
    capabilities: "io.modelcontextprotocol/clientCapabilities",
    log_level: "io.modelcontextprotocol/logLevel",
    progress_token: "progressToken",
    traceparent: "traceparent",
});

impl<'a> Params<'a> {
    pub(in crate::mcp) fn parse(json: &'a str) -> Result<(Self, Meta<'a>), Error> {
        let params = Self::split(json, "params")?;
        let meta = params.meta.map(|meta| Meta::split(small(meta, "_meta")?, "_meta")).transpose()?;
        Ok((params, meta.unwrap_or_default()))
    }

    /// A JSON object. One that was sent as a string is taken out of it.
    pub(in crate::mcp) fn arguments(&self, max_depth: usize) -> Result<Cow<'a, str>, Error> {
        let refused = || Error::invalid_params("`arguments` must be an object, within `max-depth`");
        let inner: String = match self.arguments.unwrap_or("{}") {
            r#""""# => return Ok("{}".into()),
            json if json.starts_with('{') => return Ok(json.into()),
            json => serde_json::from_str(json).map_err(|_| refused())?,
        };
        if !inner.trim_start().starts_with('{') || json::Extent::of(inner.as_bytes()).depth + 2 > max_depth {
            return Err(refused());
        }
        json::vet(&inner).map_err(|error| misfit("arguments", &error))?;
        Ok(inner.into())
    }
}

fn small<'a>(raw: &'a str, field: &str) -> Result<&'a str, Error> {
    let json = Some(raw).filter(|json| json.len() <= MAX_SMALL);
    json.ok_or_else(|| Error::invalid_params(format!("`{field}` is longer than {MAX_SMALL} bytes")))
}

fn misfit(field: &str, error: &serde_json::Error) -> Error {
    Error::invalid_params(format!("`{field}`: {}", json::reason(error)))
}

pub(in crate::mcp) fn optional<T: DeserializeOwned>(raw: Raw, field: &str) -> Result<Option<T>, Error> {
    raw.map(|raw| serde_json::from_str(small(raw, field)?).map_err(|error| misfit(field, &error))).transpose()
}

pub(in crate::mcp) fn required<T: DeserializeOwned>(raw: Raw, field: &str) -> Result<T, Error> {
    optional(raw, field)?.ok_or_else(|| missing(field))
}

/// A required string, which is not copied unless it has escapes.
pub(in crate::mcp) fn text<'a>(raw: Raw<'a>, field: &str) -> Result<Cow<'a, str>, Error> {
    json::string(small(raw.ok_or_else(|| missing(field))?, field)?).map_err(|error| misfit(field, &error))
}

fn missing(field: &str) -> Error {
    Error::invalid_params(format!("`{field}` is missing"))
}

/// An object of strings, as prompts and completions take. A number or a boolean stands for its text.
pub(in crate::mcp) fn texts(json: &str, field: &str) -> Result<Vec<(String, String)>, Error> {
    const MAX_NODES: usize = 4096;
    if json::Extent::of(json.as_bytes()).nodes > MAX_NODES {
        return Err(Error::invalid_params(format!("`{field}` has more than {MAX_NODES} keys and values")));
    }
    let text = |(name, raw): (String, &RawValue)| match serde_json::from_str(raw.get()) {
        Ok(Value::String(text)) => Some(Ok((name, text))),
        Ok(Value::Number(_) | Value::Bool(_)) => Some(Ok((name, raw.get().to_owned()))),
        Ok(Value::Null) => None,
        _ => Some(Err(Error::invalid_params(format!("`{}` must be a string", toolcell_core::text::name(&name))))),
    };
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).map_err(|error| misfit(field, &error))?;
    members.into_iter().filter_map(text).collect()
}
