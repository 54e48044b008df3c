//! Outgoing HTTP, one step at a time.

use crate::bounded::Bounded;
use bytes::Bytes;
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const MAX_HEADERS: usize = 8192;
/// No part of a URL is kept or sent beyond this length.
pub const MAX_URL: usize = 16 * 1024;

#[derive(Debug, Serialize, Deserialize)]
pub struct HttpRequest {
    /// The cell's number for one request and its response.
    pub exchange: u32,
    pub step: HttpStep,
}

/// A few pieces of each request's body wait in channels, where nobody pays for them. So none is larger than this.
pub const MAX_CHUNK: usize = 64 * 1024;

/// Each step waits for its answer before the next of its kind, so neither side holds more than one piece of a body.
#[derive(Debug, Serialize, Deserialize)]
pub enum HttpStep {
    Send(Box<RequestHead>),
    /// `None` ends the request's body.
    Write(Option<Bytes>),
    Read,
    Close,
}

/// Asks for the addresses of a name that a grant covers.
#[derive(Debug, Serialize, Deserialize)]
pub struct NameLookup(pub String);

pub type Headers = Bounded<(String, Bytes), MAX_HEADERS>;

#[derive(Debug, Serialize, Deserialize)]
pub struct RequestHead {
    pub method: String,
    pub uri: String,
    pub headers: Headers,
    pub has_body: bool,
    pub connect_timeout: Option<Duration>,
    pub first_byte_timeout: Option<Duration>,
    pub between_bytes_timeout: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum HttpAnswer {
    Head(u16, Headers),
    Chunk(Bytes),
    /// A step is done, or the response's body has ended.
    Done,
}

/// Why an exchange has failed. Each case has the name that `wasi:http` has for it.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{}", self.name())]
pub enum HttpFailure {
    ConfigurationError,
    ConnectionReadTimeout,
    ConnectionRefused,
    ConnectionTerminated,
    ConnectionTimeout,
    DestinationIpProhibited,
    DestinationUnavailable,
    DnsError,
    HttpProtocolError,
    HttpRequestDenied,
    HttpRequestUriInvalid,
    HttpRequestUriTooLong,
    HttpResponseIncomplete,
    TlsCertificateError,
    TlsProtocolError,
    InternalError(String),
}

impl HttpFailure {
    /// The name of the case, without the text in it.
    pub fn name(&self) -> String {
        format!("{self:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
    }
}

pub fn list_headers(headers: &HeaderMap) -> Headers {
    headers.iter().map(|(name, value)| (name.to_string(), Bytes::copy_from_slice(value.as_bytes()))).collect()
}
