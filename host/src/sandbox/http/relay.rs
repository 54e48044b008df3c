//! A worker's side of a guest's request: it hands each part to the host, and decides nothing.

use crate::sandbox::broker::{
    BrokerAnswer, BrokerLink, BrokerRequest, Headers, HttpAnswer, HttpStep, MAX_CHUNK, RequestHead,
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use serde_bytes::ByteBuf;
use std::sync::Arc;
use tokio_util::task::AbortOnDropHandle;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

#[derive(Clone)]
struct Exchange {
    link: Arc<dyn BrokerLink>,
    number: u32,
}

/// Has the host let go of the connection when the guest lets go of the response.
struct Open {
    exchange: Exchange,
    _upload: Option<AbortOnDropHandle<()>>,
}

pub(super) async fn send(
    link: Arc<dyn BrokerLink>,
    number: u32,
    request: Request<WasiBody>,
    options: RequestOptions,
) -> Result<Response<WasiBody>, Error> {
    let (parts, body) = request.into_parts();
    let has_body = !body.is_end_stream();
    let exchange = Exchange { link, number };
    let head = exchange.step(HttpStep::Send(RequestHead {
        method: parts.method.to_string(),
        uri: parts.uri.to_string(),
        headers: listed(&parts.headers),
        has_body,
        connect_timeout: options.connect_timeout,
        first_byte_timeout: options.first_byte_timeout,
        between_bytes_timeout: options.between_bytes_timeout,
    }));
    let _upload = has_body.then(|| AbortOnDropHandle::new(tokio::spawn(exchange.clone().upload(body))));
    let open = Open { exchange, _upload };
    let HttpAnswer::Head(status, headers) = head.await? else { return Err(Error::HttpProtocolError) };
    let body = stream::try_unfold(open, async |open| match open.exchange.step(HttpStep::Read).await? {
        HttpAnswer::Chunk(bytes) => Ok(Some((Frame::data(Bytes::from(bytes.into_vec())), open))),
        _ => Ok(None),
    });
    let mut response = Response::builder().status(status);
    for (name, value) in headers.0 {
        response = response.header(name, value.into_vec());
    }
    response.body(StreamBody::new(body).boxed_unsync()).map_err(|_| Error::HttpProtocolError)
}

pub(super) fn listed(headers: &HeaderMap) -> Headers {
    headers.iter().map(|(name, value)| (name.to_string(), ByteBuf::from(value.as_bytes()))).collect()
}

impl Exchange {
    fn step(&self, step: HttpStep) -> impl Future<Output = Result<HttpAnswer, Error>> + use<> {
        let answer = self.link.ask(BrokerRequest::Http(self.number, step));
        async {
            match answer.await {
                Some(BrokerAnswer::Http(answer)) => Ok(answer?),
                _ => Err(Error::ConnectionTerminated),
            }
        }
    }

    async fn upload(self, body: WasiBody) {
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            // A body that the guest has dropped unfinished must not reach the server as a whole one.
            let Ok(chunk) = chunk else { return drop(self.step(HttpStep::Close)) };
            for piece in chunk.chunks(MAX_CHUNK) {
                if self.step(HttpStep::Write(Some(ByteBuf::from(piece)))).await.is_err() {
                    return;
                }
            }
        }
        drop(self.step(HttpStep::Write(None)));
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        drop(self.exchange.step(HttpStep::Close));
    }
}
