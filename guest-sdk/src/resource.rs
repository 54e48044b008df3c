use crate::bindings::types;
use crate::content::with_member;
use crate::{Error, Result};
use serde_json::Value;

/// One part of a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Contents(pub(crate) types::Contents);

impl Contents {
    /// Text at `uri`.
    pub fn text(uri: &str, text: impl Into<String>) -> Self {
        Self::new(uri, types::Body::Text(text.into()))
    }

    /// Bytes at `uri`.
    pub fn bytes(uri: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(uri, types::Body::Bytes(bytes.into()))
    }

    /// Sets the media type.
    pub fn mime_type(mut self, mime_type: &str) -> Self {
        self.0.mime_type = Some(mime_type.to_owned());
        self
    }

    /// Sets a further member, such as `_meta`.
    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.0.extra = Some(with_member(self.0.extra.as_deref(), key, value));
        self
    }

    fn new(uri: &str, body: types::Body) -> Self {
        Self(types::Contents { uri: uri.to_owned(), mime_type: None, body, extra: None })
    }
}

/// A type that a resource can return.
#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    note = "return `String`, `Vec<u8>`, `Contents` or `Vec<Contents>`, perhaps in an `Option` or a `Result`"
)]
pub trait IntoContents {
    /// The parts of the resource at `uri`.
    fn into_contents(self, uri: &str) -> Result<Vec<Contents>>;
}

macro_rules! one_part {
    ($($ty:ty => $convert:expr,)*) => {$(
        impl IntoContents for $ty {
            fn into_contents(self, uri: &str) -> Result<Vec<Contents>> {
                Ok(vec![$convert(uri, self)])
            }
        }
    )*};
}

one_part! {
    String => Contents::text,
    &str => Contents::text,
    Vec<u8> => Contents::bytes,
    &[u8] => Contents::bytes,
    Contents => |_, contents| contents,
}

impl IntoContents for Vec<Contents> {
    fn into_contents(self, _: &str) -> Result<Vec<Contents>> {
        Ok(self)
    }
}

impl<T: IntoContents> IntoContents for Option<T> {
    fn into_contents(self, uri: &str) -> Result<Vec<Contents>> {
        self.ok_or_else(Error::not_found)?.into_contents(uri)
    }
}

impl<T: IntoContents, E: Into<Error>> IntoContents for Result<T, E> {
    fn into_contents(self, uri: &str) -> Result<Vec<Contents>> {
        self.map_err(Into::into)?.into_contents(uri)
    }
}
