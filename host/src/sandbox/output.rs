//! A guest's stdout and stderr. They never touch the host's.

use super::{Fault, Policy};
use bytes::Bytes;
use parking_lot::Mutex;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

/// How much of the end of a stream is kept for the log.
const TAIL: usize = 4096;
const WRITE_PERMIT: usize = 64 * 1024;

/// One stream. More than `max-output` in it ends the call.
#[derive(Clone)]
pub(super) struct Capture(Arc<Mutex<Captured>>);

struct Captured {
    policy: Arc<Policy>,
    keep_all: bool,
    bytes: Vec<u8>,
    total: usize,
}

impl Capture {
    pub(super) fn new(policy: Arc<Policy>, keep_all: bool) -> Self {
        Self(Arc::new(Mutex::new(Captured { policy, keep_all, bytes: Vec::new(), total: 0 })))
    }

    pub(super) fn take_all(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock().bytes)
    }

    pub(super) fn tail(&self) -> String {
        let captured = self.0.lock();
        let tail = &captured.bytes[captured.bytes.len().saturating_sub(TAIL)..];
        let cut = if captured.total > tail.len() && !tail.is_empty() { "..." } else { "" };
        format!("{cut}{}", String::from_utf8_lossy(tail).trim_end())
    }

    fn push(&self, bytes: &[u8]) -> Result<(), Fault> {
        let captured = &mut *self.0.lock();
        captured.total += bytes.len();
        if captured.total > captured.policy.limits().max_output.0 {
            return Err(Fault::too_much_output(captured.policy.limits()));
        }
        captured.bytes.extend_from_slice(bytes);
        if !captured.keep_all && captured.bytes.len() > 2 * TAIL {
            captured.bytes.drain(..captured.bytes.len() - TAIL);
        }
        Ok(())
    }
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes).map_err(|fault| StreamError::Trap(fault.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_PERMIT)
    }
}

#[async_trait::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}

impl tokio::io::AsyncWrite for Capture {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.push(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
