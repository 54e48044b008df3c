//! One connection, with a bound on each way that its peer can stall.

use super::rejection::Rejection;
use super::{Front, routes};
use crate::config::Count;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Sleep;

const MAX_HEADERS: usize = 64 * 1024;
const MAX_BUFFER: usize = 256 * 1024;

pub(super) async fn serve(front: Arc<Front>, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let local = stream.local_addr().ok().map(|address| address.ip());
    let stream = Impatient { stream, patience: front.settings.send_timeout.0, stalled: None };
    let service = service_fn(|request| routes::respond(&front, local, request).map(Ok::<_, Infallible>));
    let is_late = front.server.supervisor.is_stopping();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(front.settings.header_timeout.0)
        .max_header_size(MAX_HEADERS)
        .max_buf_size(MAX_BUFFER)
        .keep_alive(!is_late)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = front.server.supervisor.stopping(), if !is_late => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!("a connection ended: {:#}", anyhow::Error::from(error));
    }
}

pub(super) async fn turn_away(stream: TcpStream, limit: Count) {
    let service = service_fn(async |_| Ok::<_, Infallible>(Rejection::TooManyConnections(limit).respond()));
    let mut builder = http1::Builder::new();
    let connection =
        builder.keep_alive(false).max_buf_size(MAX_HEADERS).serve_connection(TokioIo::new(stream), service);
    let _ = tokio::time::timeout(Duration::from_secs(1), connection).await;
}

/// Fails a write that has made no progress for `send-timeout`.
struct Impatient {
    stream: TcpStream,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(self: Pin<&mut Self>, cx: &mut Context<'_>, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let Self { stream, patience, stalled } = self.get_mut();
        if let written @ Poll::Ready(_) = Pin::new(stream).poll_write_vectored(cx, parts) {
            *stalled = None;
            return written;
        }
        let timer = stalled.get_or_insert_with(|| Box::pin(tokio::time::sleep(*patience)));
        timer.as_mut().poll(cx).map(|()| Err(io::Error::other("the client read nothing for `send-timeout`")))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
