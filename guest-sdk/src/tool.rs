//! From a function's return type to a tool's result.

use crate::bindings::tools;
use crate::content::with_member;
use crate::{Content, Error, Result, schema};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use std::marker::PhantomData;

/// A tool's whole result, for when a simpler return type will not do.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult(pub(crate) tools::ToolResult);

impl ToolResult {
    /// A result with these blocks.
    pub fn new(content: impl IntoIterator<Item = Content>) -> Self {
        let content = content.into_iter().map(|block| block.0).collect();
        Self(tools::ToolResult { content, structured: None, is_error: false, extra: None })
    }

    fn of_json(json: String) -> Self {
        Self(tools::ToolResult { content: Vec::new(), structured: Some(json), is_error: false, extra: None })
    }

    /// Sets `structuredContent`.
    pub fn structured(mut self, value: Value) -> Self {
        self.0.structured = Some(value.to_string());
        self
    }

    /// Sets `isError`.
    pub fn error(mut self) -> Self {
        self.0.is_error = true;
        self
    }

    /// Sets a further member of the result, such as `_meta`.
    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.0.extra = Some(with_member(self.0.extra.as_deref(), key, value));
        self
    }
}

// A tool may return content or any serialisable type, each with or without a `Result` around it.
// Those sets overlap (`String` is serialisable), so no single trait can cover them. Method lookup
// can: it tries an inherent method first and falls back on a trait's.

/// Takes the `Result` off a return type.
pub struct Returns<R>(PhantomData<R>);

impl<R> Returns<R> {
    /// The only value of this type.
    pub const PROBE: Self = Self(PhantomData);
}

impl<T, E: Into<Error>> Returns<Result<T, E>> {
    /// The type inside.
    pub fn yields(self) -> Yields<T> {
        Yields(PhantomData)
    }

    /// The returned value, with our error type.
    pub fn result(self, returned: Result<T, E>) -> Result<T> {
        returned.map_err(Into::into)
    }
}

/// The fallback for a return type that is no `Result`.
pub trait Infallible<T>: Sized {
    /// The type itself.
    fn yields(self) -> Yields<T> {
        Yields(PhantomData)
    }

    /// The returned value.
    fn result(self, returned: T) -> Result<T> {
        Ok(returned)
    }
}

impl<T> Infallible<T> for Returns<T> {}

/// Turns a tool's value into its result.
pub struct Yields<T>(PhantomData<T>);

impl<T: Unstructured> Yields<T> {
    /// Content has no schema.
    pub fn schema(self) -> Option<String> {
        None
    }

    /// The value as content.
    pub fn encode(self, value: T) -> Result<ToolResult> {
        Ok(value.into_result())
    }
}

/// A struct that is always a JSON object. `#[data]` implements it.
pub trait Record {}

/// The first fallback, for a [`Record`].
pub trait Records<T: Serialize + JsonSchema>: Sized {
    /// The output schema.
    fn schema(self) -> Option<String> {
        Some(schema::output_schema::<T>())
    }

    /// The value as structured content.
    fn encode(self, value: T) -> Result<ToolResult> {
        Ok(ToolResult::of_json(serde_json::to_string(&value)?))
    }
}

impl<T: Record + Serialize + JsonSchema> Records<T> for Yields<T> {}

/// The last fallback, for any other value that becomes structured content.
pub trait Structures<T>: Sized {
    /// The output schema.
    fn schema(self) -> Option<String>
    where
        T: Structured,
    {
        Some(T::schema())
    }

    /// The value as structured content.
    fn encode(self, value: T) -> Result<ToolResult>
    where
        T: Structured,
    {
        value.into_json().map(ToolResult::of_json)
    }
}

impl<T> Structures<T> for &Yields<T> {}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return `String`, `Content`, `Vec<Content>`, `ToolResult` or a type with `#[toolcell_sdk::data]`",
    note = "inside a `Result`, the error must implement `Display`"
)]
pub trait Structured {
    fn schema() -> String;
    fn into_json(self) -> Result<String>;
}

/// Clients expect an object, so any other value goes under this key.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
struct Wrapped<T> {
    result: T,
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> Structured for T {
    fn schema() -> String {
        if schema::is_object::<T>() { schema::output_schema::<T>() } else { schema::output_schema::<Wrapped<T>>() }
    }

    fn into_json(self) -> Result<String> {
        // What is no object now is none by its schema either, so the schema need not be asked.
        let json = serde_json::to_string(&self)?;
        let is_bare = json.starts_with('{') && schema::is_object::<T>();
        Ok(if is_bare { json } else { format!(r#"{{"result":{json}}}"#) })
    }
}

pub trait Unstructured {
    fn into_result(self) -> ToolResult;
}

macro_rules! unstructured {
    ($($ty:ty => $convert:expr,)*) => {$(
        impl Unstructured for $ty {
            fn into_result(self) -> ToolResult {
                $convert(self)
            }
        }
    )*};
}

unstructured! {
    () => |()| ToolResult::new([Content::text("ok")]),
    String => |text| ToolResult::new([Content::text(text)]),
    &str => |text| ToolResult::new([Content::text(text)]),
    Content => |block| ToolResult::new([block]),
    Vec<Content> => ToolResult::new,
    ToolResult => std::convert::identity,
}
