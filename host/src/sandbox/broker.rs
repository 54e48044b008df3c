//! What a cell in a worker process asks of the host, which checks the grants, adds the secrets and keeps the counts.

use crate::runtime::Bounded;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::time::Duration;

const MAX_HEADERS: usize = 8192;

/// The worker's end, for one call.
pub trait BrokerLink: Send + Sync {
    /// The request is sent at once. There is no answer if the call has ended.
    fn ask(&self, request: BrokerRequest) -> BoxFuture<'static, Option<BrokerAnswer>>;
}

#[derive(Debug, Serialize, Deserialize)]
pub enum BrokerRequest {
    /// The number is the worker's name for one request and its response.
    Http(u32, HttpStep),
    Store {
        bucket: String,
        key: String,
        operation: StoreOperation,
    },
    Tools(ToolRequest),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum BrokerAnswer {
    Http(Result<HttpAnswer, HttpFailure>),
    Store(Result<StoreAnswer, StoreFailure>),
    Tools(ToolAnswer),
}

/// What a guest wants of the server's other tools.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToolRequest {
    List,
    Call { name: String, arguments: String },
}

/// The list or the result, as JSON.
pub type ToolAnswer = Result<String, ToolError>;

#[derive(Debug, Serialize, Deserialize)]
pub struct ToolError {
    pub kind: ToolErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ToolErrorKind {
    NotFound,
    InvalidArguments,
    InputRequired,
    Busy,
    Limit,
    Fault,
    Failed,
}

impl ToolErrorKind {
    pub fn with(self, message: impl Into<String>) -> ToolError {
        ToolError { kind: self, message: message.into() }
    }

    /// Its name in `wit/mcp.wit`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotFound => "not-found",
            Self::InvalidArguments => "invalid-arguments",
            Self::InputRequired => "input-required",
            Self::Busy => "busy",
            Self::Limit => "limit",
            Self::Fault => "fault",
            Self::Failed => "failed",
        }
    }
}

/// A few pieces of each request's body wait in channels, where nobody pays for them. So none is larger than this.
pub const MAX_CHUNK: usize = 64 * 1024;

/// Each step waits for its answer before the next of its kind, so neither side holds more than one piece of a body.
#[derive(Debug, Serialize, Deserialize)]
pub enum HttpStep {
    Send(RequestHead),
    /// `None` ends the request's body.
    Write(Option<ByteBuf>),
    Read,
    Close,
}

pub type Headers = Bounded<(String, ByteBuf), MAX_HEADERS>;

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
    Chunk(ByteBuf),
    /// A step is done, or the response's body has ended.
    Done,
}

/// The name of a case of `wasi:http`'s error, and the text of an internal one.
#[derive(Debug, Serialize, Deserialize)]
pub struct HttpFailure(pub String, pub Option<String>);

#[derive(Debug, Serialize, Deserialize)]
pub enum StoreOperation {
    Check,
    Get,
    Put(Option<ByteBuf>),
    Increment { delta: i64, is_signed: bool },
    Swap { seen: Option<ByteBuf>, value: ByteBuf },
    Keys { skip: u32 },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoreAnswer {
    pub value: Option<ByteBuf>,
    /// A counter's new value, or 1 for a swap that was made.
    pub number: i64,
    pub keys: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum StoreFailure {
    Full(usize),
    NoCounter,
    TooLong,
    Down,
}
