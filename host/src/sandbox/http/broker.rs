//! The host's side of the requests of a call in a worker. They meet the same [`Sender`] as those of any guest.

use super::relay::listed;
use super::sender::Sender;
use crate::sandbox::CallScope;
use crate::sandbox::broker::{HttpAnswer, HttpStep, MAX_CHUNK, RequestHead};
use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, StreamExt, stream};
use http::{HeaderName, Request};
use http_body::Frame;
use http_body_util::{BodyDataStream, BodyExt, Empty, StreamBody};
use serde_bytes::ByteBuf;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

type Step = BoxFuture<'static, Result<HttpAnswer, Error>>;

pub struct HttpBroker {
    sender: Sender,
    max_open: usize,
    open: HashMap<u32, Exchange>,
}

struct Exchange {
    /// `None` in the channel ends the body. Closing the channel before that breaks it off.
    upload: mpsc::Sender<Option<Bytes>>,
    download: Arc<Mutex<Option<BodyDataStream<WasiBody>>>>,
    closed: DropGuard,
}

impl HttpBroker {
    pub fn new(scope: Arc<CallScope>) -> Self {
        Self { max_open: scope.limits().max_handles.0, sender: Sender::new(scope), open: HashMap::new() }
    }

    pub fn serve(&mut self, number: u32, step: HttpStep) -> Step {
        self.start(number, step).unwrap_or_else(|| future::err(Error::HttpProtocolError).boxed())
    }

    /// Returns `None` for a step that no guest could have taken.
    fn start(&mut self, number: u32, step: HttpStep) -> Option<Step> {
        let work = match step {
            HttpStep::Send(head) => self.send(number, head)?,
            HttpStep::Write(Some(chunk)) if chunk.len() > MAX_CHUNK => return None,
            HttpStep::Write(chunk) => {
                let upload = self.open.get(&number)?.upload.clone();
                let chunk = chunk.map(|bytes| bytes.into_vec().into());
                async move { upload.send(chunk).await.map(|()| HttpAnswer::Done).map_err(|_| Error::HttpProtocolError) }
                    .boxed()
            }
            HttpStep::Read => {
                let mut download = self.open.get(&number)?.download.clone().try_lock_owned().ok()?;
                Box::pin(async move {
                    let chunk = download.as_mut().ok_or(Error::HttpProtocolError)?.next().await.transpose()?;
                    Ok(chunk.map_or(HttpAnswer::Done, |bytes| HttpAnswer::Chunk(ByteBuf::from(bytes))))
                })
            }
            HttpStep::Close => return self.open.remove(&number).map(|_| future::ok(HttpAnswer::Done).boxed()),
        };
        let closed = self.open.get(&number)?.closed.token().clone();
        Some(closed.run_until_cancelled_owned(work).map(|ended| ended.unwrap_or(Err(Error::HttpProtocolError))).boxed())
    }

    fn send(&mut self, number: u32, head: RequestHead) -> Option<Step> {
        if self.open.len() >= self.max_open {
            return None;
        }
        let mut request = Request::builder().method(&*head.method).uri(head.uri);
        for (name, value) in head.headers.0 {
            // Wasmtime refuses these to a guest, but that was in the worker.
            let name = HeaderName::try_from(name).ok().filter(|name| !self.sender.is_forbidden_header(name))?;
            request = request.header(name, value.into_vec());
        }
        let (upload, chunks) = mpsc::channel(1);
        let body =
            if head.has_body { body_of(chunks) } else { Empty::new().map_err(|never| match never {}).boxed_unsync() };
        let options = RequestOptions {
            connect_timeout: head.connect_timeout,
            first_byte_timeout: head.first_byte_timeout,
            between_bytes_timeout: head.between_bytes_timeout,
        };
        let sent = self.sender.send_request(request.body(body).ok()?, Some(options), Box::new(async { Ok(()) }));
        let download = Arc::new(Mutex::new(None));
        let closed = CancellationToken::new().drop_guard();
        self.open.insert(number, Exchange { upload, download: download.clone(), closed });
        Some(Box::pin(async move {
            let (parts, body) = Box::into_pin(sent).await?.0.into_parts();
            *download.lock().await = Some(body.into_data_stream());
            Ok(HttpAnswer::Head(parts.status.as_u16(), listed(&parts.headers)))
        }))
    }
}

fn body_of(chunks: mpsc::Receiver<Option<Bytes>>) -> WasiBody {
    let frames = stream::try_unfold(chunks, async |mut chunks| {
        let chunk = chunks.recv().await.ok_or(Error::HttpProtocolError)?;
        Ok(chunk.map(|bytes| (Frame::data(bytes), chunks)))
    });
    StreamBody::new(frames).boxed_unsync()
}
