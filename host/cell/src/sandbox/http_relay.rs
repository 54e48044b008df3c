//! A cell's side of a guest's HTTP request. It hands each part to the server, and decides nothing.

use super::HostPort;
use futures_util::{StreamExt, stream};
use http::{Request, Response};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::services::http::{
    HttpAnswer, HttpFailure, HttpRequest, HttpStep, MAX_CHUNK, RequestHead, list_headers,
};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

/// The requests of one call. A kept instance may still hold a response in its next call, and then gets no more of it.
#[derive(Default)]
pub(super) struct HttpRelay {
    host: HostPort,
    last_exchange: u32,
}

#[derive(Clone)]
struct Exchange {
    host: HostPort,
    number: u32,
}

/// Has the server let go of the connection when the guest lets go of the response.
struct Open {
    exchange: Exchange,
    _upload: Option<AbortOnDropHandle<()>>,
}

impl HttpRelay {
    pub(super) fn new(host: &HostPort) -> Self {
        Self { host: host.for_this_call(), last_exchange: 0 }
    }
}

impl WasiHttpHooks for HttpRelay {
    /// The server sets it, from the URL that it has checked.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        MAX_CHUNK
    }

    fn p3_outgoing_body_chunk_size(&mut self) -> usize {
        MAX_CHUNK
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        self.last_exchange = self.last_exchange.wrapping_add(1);
        let exchange = Exchange { host: self.host.clone(), number: self.last_exchange };
        let sent = send(exchange, request, options.unwrap_or_default());
        Box::new(async move { Ok((sent.await?, Box::new(async { Ok(()) }) as Done)) })
    }
}

async fn send(
    exchange: Exchange,
    request: Request<WasiBody>,
    options: RequestOptions,
) -> Result<Response<WasiBody>, Error> {
    let (parts, body) = request.into_parts();
    let has_body = !body.is_end_stream();
    let head = exchange.step(HttpStep::Send(Box::new(RequestHead {
        method: parts.method.to_string(),
        uri: parts.uri.to_string(),
        headers: list_headers(&parts.headers),
        has_body,
        connect_timeout: options.connect_timeout,
        first_byte_timeout: options.first_byte_timeout,
        between_bytes_timeout: options.between_bytes_timeout,
    })));
    let _upload = has_body.then(|| AbortOnDropHandle::new(tokio::spawn(exchange.clone().upload(body))));
    let open = Open { exchange, _upload };
    let HttpAnswer::Head(status, headers) = head.await? else { return Err(Error::HttpProtocolError) };
    let body = stream::try_unfold(open, async |open| match open.exchange.step(HttpStep::Read).await? {
        HttpAnswer::Chunk(bytes) => Ok(Some((Frame::data(bytes), open))),
        _ => Ok(None),
    });
    let mut response = Response::builder().status(status);
    for (name, value) in headers.0 {
        response = response.header(name, &value[..]);
    }
    response.body(StreamBody::new(body).boxed_unsync()).map_err(|_| Error::HttpProtocolError)
}

impl Exchange {
    fn step(&self, step: HttpStep) -> impl Future<Output = Result<HttpAnswer, Error>> + use<> {
        let answer = self.host.ask(HttpRequest { exchange: self.number, step });
        async { answer.await.ok_or(Error::HttpRequestDenied)?.map_err(wasi_error) }
    }

    async fn upload(self, body: WasiBody) {
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            // A body that the guest has dropped unfinished must not reach the server as a whole one.
            let Ok(chunk) = chunk else { return drop(self.step(HttpStep::Close)) };
            for piece in chunk.chunks(MAX_CHUNK) {
                if self.step(HttpStep::Write(Some(chunk.slice_ref(piece)))).await.is_err() {
                    return;
                }
            }
        }
        let _ = self.step(HttpStep::Write(None)).await;
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        drop(self.exchange.step(HttpStep::Close));
    }
}

fn wasi_error(failure: HttpFailure) -> Error {
    match failure {
        HttpFailure::ConfigurationError => Error::ConfigurationError,
        HttpFailure::ConnectionReadTimeout => Error::ConnectionReadTimeout,
        HttpFailure::ConnectionRefused => Error::ConnectionRefused,
        HttpFailure::ConnectionTerminated => Error::ConnectionTerminated,
        HttpFailure::ConnectionTimeout => Error::ConnectionTimeout,
        HttpFailure::DestinationIpProhibited => Error::DestinationIpProhibited,
        HttpFailure::DestinationUnavailable => Error::DestinationUnavailable,
        HttpFailure::HttpProtocolError => Error::HttpProtocolError,
        HttpFailure::HttpRequestDenied => Error::HttpRequestDenied,
        HttpFailure::HttpRequestUriInvalid => Error::HttpRequestUriInvalid,
        HttpFailure::HttpRequestUriTooLong => Error::HttpRequestUriTooLong,
        HttpFailure::HttpResponseIncomplete => Error::HttpResponseIncomplete,
        HttpFailure::TlsCertificateError => Error::TlsCertificateError,
        HttpFailure::TlsProtocolError => Error::TlsProtocolError,
        HttpFailure::DnsError => Error::DnsError { rcode: None, info_code: None },
        HttpFailure::InternalError(text) => Error::InternalError(Some(text)),
    }
}
