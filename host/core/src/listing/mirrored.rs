//! The annotation `x-mcp-header`, which has an HTTP client repeat an argument in the header `Mcp-Param-NAME`.

use super::keywords::{subschemas, types_of};
use serde_json::Value;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct MirroredArgument {
    /// A valid header name, in lower case.
    pub header: String,
    /// The names of the properties that lead to the argument.
    pub path: Vec<String>,
}

/// Refuses a schema with an annotation that the host could not enforce.
pub fn check_header_annotations(schema: &Value) -> Result<(), String> {
    let found = mirrored_arguments(schema);
    let is_unique =
        found.iter().enumerate().all(|(at, one)| found[..at].iter().all(|other| other.header != one.header));
    if !is_unique || found.len() != count_annotations(schema) {
        return Err(
            "each `x-mcp-header` must be a header name of its own, on a string, integer or boolean property".into()
        );
    }
    Ok(())
}

/// The valid `x-mcp-header` annotations.
pub fn mirrored_arguments(schema: &Value) -> Vec<MirroredArgument> {
    let mut found = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let types = types_of(property).filter(|ty| *ty != "null").collect::<Vec<_>>();
        if matches!(types[..], ["string" | "integer" | "boolean"])
            && let Some(suffix) = property["x-mcp-header"].as_str().filter(|suffix| !suffix.is_empty())
            && let Ok(header) = format!("mcp-param-{suffix}").parse::<http::HeaderName>()
        {
            found.push(MirroredArgument { header: header.to_string(), path: vec![name.clone()] });
        }
        found.extend(mirrored_arguments(property).into_iter().map(|mut inner| {
            inner.path.insert(0, name.clone());
            inner
        }));
    }
    found
}

fn count_annotations(schema: &Value) -> usize {
    usize::from(schema.get("x-mcp-header").is_some()) + subschemas(schema).map(count_annotations).sum::<usize>()
}
