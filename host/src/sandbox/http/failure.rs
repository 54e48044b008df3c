//! The errors of `wasi:http` as text, for a trace and for the way from the host to a worker.

use crate::sandbox::broker::HttpFailure;
use wasmtime_wasi_http::Error;

/// The name of the error's case, without the values in it.
pub(super) fn name_of(error: &Error) -> String {
    format!("{error:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

impl From<Error> for HttpFailure {
    fn from(error: Error) -> Self {
        Self(name_of(&error), if let Error::InternalError(text) = error { text } else { None })
    }
}

impl From<HttpFailure> for Error {
    fn from(HttpFailure(name, text): HttpFailure) -> Self {
        // These are all that `Sender` and `Transfer` give.
        let known = [
            Self::ConfigurationError,
            Self::ConnectionReadTimeout,
            Self::ConnectionRefused,
            Self::ConnectionTimeout,
            Self::DestinationIpProhibited,
            Self::DestinationUnavailable,
            Self::DnsError { rcode: None, info_code: None },
            Self::HttpProtocolError,
            Self::HttpRequestDenied,
            Self::HttpRequestUriInvalid,
            Self::HttpRequestUriTooLong,
            Self::HttpResponseIncomplete,
            Self::TlsCertificateError,
            Self::TlsProtocolError,
        ];
        known.into_iter().find(|error| name_of(error) == name).unwrap_or(Self::InternalError(text))
    }
}
