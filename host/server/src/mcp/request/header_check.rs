//! The HTTP headers that repeat parts of the body. A proxy may route or authorise by them, so they
//! must say what the body says.

use super::params::Params;
use super::reply::HEADER_MISMATCH;
use crate::jsonrpc::Error;
use crate::mcp::revisions::VERSION_HEADER;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName};
use std::borrow::Cow;
use toolcell_core::{MirroredArgument, json};

static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");

pub(in crate::mcp) fn check_request(
    headers: &HeaderMap,
    version: &str,
    method: &str,
    params: &Params,
) -> Result<(), Error> {
    for (name, expected) in [(&VERSION_HEADER, version), (&METHOD, method)] {
        if text(headers, name)? != Some(expected) {
            return Err(mismatch(name));
        }
    }
    let named = match method {
        "tools/call" | "prompts/get" => params.name,
        "resources/read" => params.uri,
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.task_id,
        _ => None,
    };
    named.map_or(Ok(()), |value| compare(headers, &NAME, Some(value)))
}

pub(in crate::mcp) fn check_arguments<'a>(
    headers: &HeaderMap,
    mirrored: impl Iterator<Item = &'a MirroredArgument>,
    arguments: &str,
) -> Result<(), Error> {
    for MirroredArgument { header, path } in mirrored {
        let header = &header.parse().map_err(|_| Error::invalid_request("the tool names no valid header"))?;
        let member = |json, name: &String| json::members(json).filter(|(key, _)| key == name).last().map(|(_, it)| it);
        // An object sent as a string is converted later, and what it holds would pass unseen.
        let on_the_way = |steps| path[..steps].iter().try_fold(arguments, member);
        if (1..path.len()).filter_map(on_the_way).any(|json| json.starts_with('"')) {
            return Err(mismatch(header));
        }
        compare(headers, header, on_the_way(path.len()))?;
    }
    Ok(())
}

fn compare(headers: &HeaderMap, name: &HeaderName, value: Option<&str>) -> Result<(), Error> {
    let header = text(headers, name)?.map(|text| decode(text).ok_or_else(|| mismatch(name))).transpose()?;
    // An object or an array is the schema's to refuse.
    let scalar = value.filter(|value| !value.starts_with(['{', '[']));
    let agrees = match (scalar.filter(|value| *value != "null"), header) {
        (None, header) => header.is_none(),
        (Some(_), None) => false,
        (Some(string), Some(header)) if string.starts_with('"') => {
            json::string(string).is_ok_and(|text| text == header)
        }
        (Some(flag @ ("true" | "false")), Some(header)) => flag == header,
        (Some(number), Some(header)) => is_same_number(number, &header),
    };
    if agrees { Ok(()) } else { Err(mismatch(name)) }
}

/// A float cannot tell large integers apart, so those must agree digit for digit.
fn is_same_number(a: &str, b: &str) -> bool {
    let integer = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        whole.parse::<i128>().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    };
    let small_float = |text: &str| text.parse::<f64>().ok().filter(|number| number.abs() < json::LARGEST_EXACT);
    match (integer(a), integer(b)) {
        (Some(a), Some(b)) => a == b,
        _ => a == b || small_float(a).is_some_and(|a| small_float(b) == Some(a)),
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a str>, Error> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => value.to_str().map(|text| Some(text.trim())).map_err(|_| mismatch(name)),
        _ => Err(mismatch(name)),
    }
}

fn decode(text: &str) -> Option<Cow<'_, str>> {
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

fn mismatch(header: &HeaderName) -> Error {
    Error::new(HEADER_MISMATCH, format!("the header {header} is missing, malformed, or not what the body says"))
}
