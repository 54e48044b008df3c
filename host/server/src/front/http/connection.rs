//! One connection, with a bound on each way that its peer can stall.

use super::activity::{Activity, HeadTimer};
use super::origins::LocalAddress;
use super::rejection::Rejection;
use super::routes;
use super::state::HttpState;
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Sleep;
use toolcell_core::Count;
use tower::Service;

const MAX_HEADERS: usize = 64 * 1024;
const MAX_BUFFER: usize = 256 * 1024;

pub(super) async fn serve(state: Arc<HttpState>, app: axum::Router, stream: TcpStream, activity: Arc<Activity>) {
    let _ = stream.set_nodelay(true);
    let local = stream.local_addr().ok().map(|address| LocalAddress(address.ip()));
    let stream =
        WatchedStream { stream, activity: activity.clone(), patience: state.settings.send_timeout.0, stalled: None };
    let service = service_fn(|mut request: http::Request<Incoming>| {
        activity.received_head();
        local.map(|address| request.extensions_mut().insert(address));
        routes::trim_trailing_slashes(request.uri_mut());
        // A router is always ready, so it can be called at once.
        app.clone().call(request)
    });
    let is_late = state.server.supervisor().is_stopping();
    let connection = http1::Builder::new()
        .timer(HeadTimer(activity.clone()))
        .header_read_timeout(state.settings.header_timeout.0)
        .max_header_size(MAX_HEADERS)
        .max_buf_size(MAX_BUFFER)
        .keep_alive(!is_late)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = state.server.supervisor().stopping(), if !is_late => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!("a connection ended: {:#}", anyhow::Error::from(error));
    }
}

pub(super) async fn turn_away(stream: TcpStream, limit: Count) {
    let service = service_fn(async |_| Ok::<_, Infallible>(Rejection::TooManyConnections(limit).into_response()));
    let mut builder = http1::Builder::new();
    let connection =
        builder.keep_alive(false).max_buf_size(MAX_HEADERS).serve_connection(TokioIo::new(stream), service);
    let _ = tokio::time::timeout(Duration::from_secs(1), connection).await;
}

/// Reports each read to the [`Activity`], and fails a write that has made no progress for `send-timeout`.
struct WatchedStream {
    stream: TcpStream,
    activity: Arc<Activity>,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for WatchedStream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
        self.activity.received_bytes();
        Poll::Ready(read)
    }
}

impl AsyncWrite for WatchedStream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(self: Pin<&mut Self>, cx: &mut Context<'_>, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let Self { stream, patience, stalled, .. } = self.get_mut();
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
