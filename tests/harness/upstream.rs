//! A web server on loopback that answers as a test says, and remembers what it was asked.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{Request, Response, body::Incoming};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub(crate) struct Upstream {
    pub(crate) origin: String,
    requests: Arc<Mutex<Vec<Request<Bytes>>>>,
    connections: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

pub(crate) fn ok(body: impl Into<Bytes>) -> Response<Bytes> {
    Response::new(body.into())
}

pub(crate) fn redirect(to: &str) -> Response<Bytes> {
    Response::builder().status(302).header("location", to).body(Bytes::new()).unwrap()
}

impl Upstream {
    async fn accepting<F: Future<Output = ()> + Send + 'static>(
        serve: impl Fn(tokio::net::TcpStream, Arc<Mutex<Vec<Request<Bytes>>>>) -> F + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (requests, connections) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicUsize>::default());
        let (seen, count) = (requests.clone(), connections.clone());
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                count.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(serve(stream, seen.clone()));
            }
        });
        Self { origin, requests, connections, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) async fn start(answer: impl Fn(&Request<Bytes>) -> Response<Bytes> + Send + Sync + 'static) -> Self {
        let answer = Arc::new(answer);
        Self::accepting(move |stream, seen| {
            let answer = answer.clone();
            let service = hyper::service::service_fn(move |request: Request<Incoming>| {
                let (answer, seen) = (answer.clone(), seen.clone());
                async move {
                    let (head, body) = request.into_parts();
                    let request = Request::from_parts(head, body.collect().await?.to_bytes());
                    let response = answer(&request);
                    seen.lock().push(request);
                    Ok::<_, hyper::Error>(response.map(Full::new))
                }
            });
            let stream = hyper_util::rt::TokioIo::new(stream);
            async { drop(hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await) }
        })
        .await
    }

    /// Answers anything with `bytes`. Then it closes the connection, or says no more.
    pub(crate) async fn raw(bytes: &'static [u8], closes: bool) -> Self {
        Self::accepting(move |mut stream, _| async move {
            let mut request = [0; 8192];
            let _ = stream.read(&mut request).await;
            let _ = stream.write_all(bytes).await;
            if closes {
                let _ = stream.shutdown().await;
            }
            while stream.read(&mut request).await.is_ok_and(|read| read > 0) {}
        })
        .await
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub(crate) fn requests(&self) -> Vec<Request<Bytes>> {
        self.requests.lock().clone()
    }

    pub(crate) fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }
}
