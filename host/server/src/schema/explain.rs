//! A validator's error, in words that let a model correct its call.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind::{AnyOf, Constant, Enum, OneOfNotValid};
use serde_json::Value;
use toolcell_core::text;

/// Names the field and what was expected. The value is left out: it can be megabytes long.
pub(super) fn explain(error: &ValidationError) -> String {
    if let Some(inner) = of_intended_case(error) {
        return explain(inner);
    }
    let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
    let field = if path.is_empty() { "the value".to_owned() } else { format!("`{}`", text::name(&path)) };
    let choices: Vec<_> = allowed_values(error).into_iter().map(Value::to_string).collect();
    let message = match error.kind() {
        Enum { .. } | Constant { .. } => format!("{field} must be one of: {}", choices.join(", ")),
        _ if choices.is_empty() => error.masked_with(field.as_str()).to_string(),
        _ => format!("{field} fits none of its alternatives, among which are the values {}", choices.join(", ")),
    };
    let message = if path.is_empty() || message.contains(&field) { message } else { format!("{field}: {message}") };
    text::line(&message, 600)
}

/// Of a choice among objects, a tag such as `kind` often rules out all cases but one. This gives that one's first error.
fn of_intended_case<'a>(error: &'a ValidationError) -> Option<&'a ValidationError<'a>> {
    let (AnyOf { context } | OneOfNotValid { context }) = error.kind() else { return None };
    let is_wrong_tag = |inner: &ValidationError| {
        matches!(inner.kind(), Constant { .. } | Enum { .. }) && inner.instance_path() != error.instance_path()
    };
    match context.iter().filter(|errors| !errors.iter().any(is_wrong_tag)).collect::<Vec<_>>()[..] {
        [only] if context.len() > 1 => only.first(),
        _ => None,
    }
}

/// Generators write an optional or a documented enum as alternatives, so the values are looked for there too.
fn allowed_values<'a>(error: &'a ValidationError) -> Vec<&'a Value> {
    match error.kind() {
        Enum { options } => options.as_array().into_iter().flatten().collect(),
        Constant { expected_value } => vec![expected_value],
        AnyOf { context } | OneOfNotValid { context } => {
            let about_this_value = |inner: &&ValidationError| inner.instance_path() == error.instance_path();
            context.iter().flatten().filter(about_this_value).flat_map(allowed_values).collect()
        }
        _ => Vec::new(),
    }
}
