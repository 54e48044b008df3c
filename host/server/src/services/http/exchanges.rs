//! The open requests of one call, each of which its guest drives step by step.

use super::Clients;
use super::body::Body;
use super::sender::Sender;
use super::transfer::Patience;
use crate::services::Grantee;
use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, StreamExt, stream};
use http::{HeaderName, Request};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolcell_core::services::http::{
    HttpAnswer, HttpFailure, HttpRequest, HttpStep, MAX_CHUNK, RequestHead, list_headers,
};

/// These decide how a request is framed, or where it goes. Wasmtime refuses them to a guest too, but in the cell.
const FORBIDDEN_HEADERS: [&str; 9] = [
    "connection",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

type Step = BoxFuture<'static, Result<HttpAnswer, HttpFailure>>;

/// Dropping it breaks off every request.
pub(in crate::services) struct Exchanges {
    sender: Sender,
    max_open: usize,
    open: HashMap<u32, Exchange>,
}

struct Exchange {
    /// `None` in the channel ends the body. Closing the channel before that breaks it off.
    upload: mpsc::Sender<Option<Bytes>>,
    download: Arc<Mutex<Option<Body>>>,
    closed: DropGuard,
}

impl Exchanges {
    pub(in crate::services) fn new(grantee: Grantee, clients: Arc<Clients>) -> Self {
        Self {
            max_open: grantee.scope.limits().max_handles.0,
            sender: Sender::new(grantee, clients),
            open: HashMap::new(),
        }
    }

    pub(in crate::services) fn serve(&mut self, request: HttpRequest) -> Step {
        self.start(request.exchange, request.step)
            .unwrap_or_else(|| future::err(HttpFailure::HttpProtocolError).boxed())
    }

    /// Returns `None` for a step that no guest could have taken.
    fn start(&mut self, number: u32, step: HttpStep) -> Option<Step> {
        let work = match step {
            HttpStep::Send(head) => self.send(number, *head)?,
            HttpStep::Write(Some(chunk)) if chunk.len() > MAX_CHUNK => return None,
            HttpStep::Write(chunk) => {
                let upload = self.open.get(&number)?.upload.clone();
                async move {
                    upload.send(chunk).await.map(|()| HttpAnswer::Done).map_err(|_| HttpFailure::HttpProtocolError)
                }
                .boxed()
            }
            HttpStep::Read => {
                let mut download = self.open.get(&number)?.download.clone().try_lock_owned().ok()?;
                Box::pin(async move {
                    let chunk = download.as_mut().ok_or(HttpFailure::HttpProtocolError)?.next().await.transpose()?;
                    Ok(chunk.map_or(HttpAnswer::Done, HttpAnswer::Chunk))
                })
            }
            HttpStep::Close => return self.open.remove(&number).map(|_| future::ok(HttpAnswer::Done).boxed()),
        };
        let closed = self.open.get(&number)?.closed.token().clone();
        Some(
            closed
                .run_until_cancelled_owned(work)
                .map(|ended| ended.unwrap_or(Err(HttpFailure::ConnectionTerminated)))
                .boxed(),
        )
    }

    fn send(&mut self, number: u32, head: RequestHead) -> Option<Step> {
        if self.open.len() >= self.max_open {
            return None;
        }
        let mut request = Request::builder().method(&*head.method).uri(head.uri);
        for (name, value) in head.headers.0 {
            let name = HeaderName::try_from(name).ok().filter(|name| !FORBIDDEN_HEADERS.contains(&name.as_str()))?;
            request = request.header(name, &value[..]);
        }
        let (upload, chunks) = mpsc::channel(1);
        let patience = Patience {
            connect: head.connect_timeout,
            first_byte: head.first_byte_timeout,
            between_bytes: head.between_bytes_timeout,
        };
        let sent = self.sender.send(request.body(head.has_body.then(|| body_of(chunks))).ok()?, patience);
        let download = Arc::new(Mutex::new(None));
        let closed = CancellationToken::new().drop_guard();
        self.open.insert(number, Exchange { upload, download: download.clone(), closed });
        Some(Box::pin(async move {
            let (parts, body) = sent.await?.into_parts();
            *download.lock().await = Some(body);
            Ok(HttpAnswer::Head(parts.status.as_u16(), list_headers(&parts.headers)))
        }))
    }
}

fn body_of(chunks: mpsc::Receiver<Option<Bytes>>) -> Body {
    let pieces = stream::try_unfold(chunks, async |mut chunks| {
        let chunk = chunks.recv().await.ok_or(HttpFailure::HttpProtocolError)?;
        Ok(chunk.map(|bytes| (bytes, chunks)))
    });
    pieces.boxed()
}
