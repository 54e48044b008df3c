//! The JSON Schemas that a guest wrote.

use crate::text;
use jsonschema::ValidationError;
use serde_json::Value;

/// An argument that an HTTP client repeats in the header `Mcp-Param-NAME`.
#[derive(Debug)]
pub struct Mirrored {
    pub header: http::HeaderName,
    pub path: Vec<String>,
}

/// Names the field and what was expected. The value is left out: it can be megabytes long.
pub(super) fn explain(error: &ValidationError) -> String {
    let field = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
    let message = match field.as_str() {
        "" => error.masked_with("the value").to_string(),
        _ => {
            let field = format!("`{}`", text::name(&field));
            let message = error.masked_with(field.as_str()).to_string();
            if message.contains(&field) { message } else { format!("{field}: {message}") }
        }
    };
    text::line(&message, 600)
}

/// Refuses a tool whose schemas the host could not enforce.
pub(super) fn vet(tool: &Value) -> Result<(), String> {
    for key in ["inputSchema", "outputSchema"] {
        tool.get(key)
            .map(super::validator::try_out)
            .transpose()
            .map_err(|why| format!("its {key} is not valid: {why}"))?;
    }
    let found = mirrored(&tool["inputSchema"]);
    let is_unique =
        found.iter().enumerate().all(|(at, one)| found[..at].iter().all(|other| other.header != one.header));
    if !is_unique || found.len() != count_annotations(&tool["inputSchema"]) {
        return Err(
            "each `x-mcp-header` must be a header name of its own, on a string, integer or boolean property".into()
        );
    }
    Ok(())
}

/// The valid `x-mcp-header` annotations.
pub(super) fn mirrored(schema: &Value) -> Vec<Mirrored> {
    let mut found = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let types = super::coerce::types_of(property).filter(|ty| *ty != "null").collect::<Vec<_>>();
        if matches!(types[..], ["string" | "integer" | "boolean"])
            && let Some(suffix) = property["x-mcp-header"].as_str().filter(|suffix| !suffix.is_empty())
            && let Ok(header) = format!("mcp-param-{suffix}").parse()
        {
            found.push(Mirrored { header, path: vec![name.clone()] });
        }
        found.extend(mirrored(property).into_iter().map(|mut inner| {
            inner.path.insert(0, name.clone());
            inner
        }));
    }
    found
}

fn count_annotations(schema: &Value) -> usize {
    usize::from(schema.get("x-mcp-header").is_some()) + subschemas(schema).map(count_annotations).sum::<usize>()
}

/// The schemas directly inside `schema`.
pub(super) fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let named = ["properties", "patternProperties", "$defs", "definitions"].into_iter();
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter();
    let single = ["items", "additionalProperties", "not", "if", "then", "else"].into_iter();
    (named.filter_map(|key| schema[key].as_object()).flat_map(|members| members.values()))
        .chain(listed.filter_map(|key| schema[key].as_array()).flatten())
        .chain(single.filter_map(|key| schema.get(key)))
}
