//! Every way in which a request is refused before it reaches the protocol.

use super::media::json_response;
use crate::jsonrpc::{self, Error, Id, code};
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use toolcell_core::{Count, Size, Time};

#[derive(Debug, thiserror::Error)]
pub(super) enum Rejection {
    #[error("this is an MCP server; give an MCP client the URL of /mcp")]
    NoSuchPath,
    #[error("this is an MCP server, and has no pages; give this URL to an MCP client, which will POST JSON-RPC to it")]
    Method(&'static str),
    #[error("the host `{0}` is not allowed; add it to `allowed-hosts` under [http], or pass --allowed-host")]
    Host(String),
    #[error("the origin `{0}` is not allowed; add it to `allowed-origins` under [http], or pass --allowed-origin")]
    Origin(String),
    #[error("{why}")]
    Credentials { status: StatusCode, why: &'static str, challenge: String },
    #[error("the token cannot be checked, as its issuer's keys cannot be fetched")]
    NoKeys,
    #[error("send a JSON-RPC message, with `Content-Type: application/json`")]
    MediaType,
    #[error("replies are application/json or text/event-stream; accept one of them")]
    NotAcceptable,
    #[error("MCP-Protocol-Version names no revision of this server; send the one that `initialize` agreed on")]
    Version,
    #[error("the session has ended or is unknown; send `initialize` again")]
    NoSuchSession,
    #[error("the body did not arrive within {0}, the limit that `body-timeout` sets")]
    SlowBody(Time),
    #[error("the body broke off")]
    BrokenBody,
    #[error("the server is busy: it has {0} connections, the limit that `max-connections` sets")]
    TooManyConnections(Count),
    #[error("the server is busy: this caller's share of {0} open streams (`max-streams`) is taken")]
    TooManyStreams(Count),
    #[error("the server is busy: this caller's share of {0} for large messages (`max-buffered`) is taken")]
    NoBuffer(Size),
    #[error("the server is stopping; try again")]
    Stopping,
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        self.respond_to(None)
    }
}

impl Rejection {
    /// With the id of its request, the error reaches the client code that waits for it.
    pub(super) fn respond_to(self, id: Option<&Id>) -> Response {
        let status = match &self {
            Self::NoSuchPath | Self::NoSuchSession => StatusCode::NOT_FOUND,
            Self::Method(_) => StatusCode::METHOD_NOT_ALLOWED,
            Self::Host(_) | Self::Origin(_) => StatusCode::FORBIDDEN,
            Self::Credentials { status, .. } => *status,
            Self::MediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::NotAcceptable => StatusCode::NOT_ACCEPTABLE,
            Self::SlowBody(_) => StatusCode::REQUEST_TIMEOUT,
            Self::BrokenBody | Self::Version => StatusCode::BAD_REQUEST,
            Self::NoKeys
            | Self::TooManyConnections(_)
            | Self::TooManyStreams(_)
            | Self::NoBuffer(_)
            | Self::Stopping => StatusCode::SERVICE_UNAVAILABLE,
        };
        let is_busy = status == StatusCode::SERVICE_UNAVAILABLE;
        let error = Error::new(if is_busy { code::UNAVAILABLE } else { code::INVALID_REQUEST }, self.to_string());
        let mut response = json_response(status, jsonrpc::failure(id, &error));
        response.headers_mut().extend(match self {
            Self::Method(allowed) => Some((header::ALLOW, HeaderValue::from_static(allowed))),
            Self::Credentials { challenge, .. } => challenge.parse().ok().map(|it| (header::WWW_AUTHENTICATE, it)),
            _ => is_busy.then(|| (header::RETRY_AFTER, 1.into())),
        });
        response
    }
}
