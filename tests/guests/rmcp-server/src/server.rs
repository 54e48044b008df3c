//! The tools, and the streams that they are served on.

use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Barrier;

struct Counter {
    count: AtomicU32,
    meeting: Barrier,
}

#[tool_router]
impl Counter {
    #[tool(description = "Counts its calls.")]
    fn count(&self) -> String {
        (self.count.fetch_add(1, Ordering::Relaxed) + 1).to_string()
    }

    #[tool(description = "Waits for a second call of this tool.")]
    async fn meet(&self) -> String {
        self.meeting.wait().await;
        "met".into()
    }
}

#[tool_handler]
impl ServerHandler for Counter {}

struct Input(wasip2::io::streams::InputStream);

impl AsyncRead for Input {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if !self.0.subscribe().ready() {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        buffer.put_slice(&self.0.read(buffer.remaining() as u64).unwrap_or_default());
        Poll::Ready(Ok(()))
    }
}

struct Output;

impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(io::stdout().write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(io::stdout().flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn serve() {
    let counter = Counter { count: 0.into(), meeting: Barrier::new(2) };
    if let Ok(running) = counter.serve((Input(wasip2::cli::stdin::get_stdin()), Output)).await {
        running.waiting().await.unwrap();
    }
}
