//! A guest's stdout and stderr. They never touch the host's.

use super::{CallScope, Fault, Reservation};
use bytes::Bytes;
use parking_lot::Mutex;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

/// This much of the end of a stream is kept for the log.
const TAIL: usize = 4096;
const WRITE_PERMIT: usize = 64 * 1024;

/// What a guest wrote to a stream.
#[derive(Default)]
pub struct Printed {
    pub bytes: Vec<u8>,
    /// Pays for the bytes where all of them are kept. Without it only the end of the stream is.
    pub memory: Option<Reservation>,
}

/// One stream. More than `max-output` in it ends the call.
#[derive(Clone)]
pub(super) struct Capture(Arc<Mutex<Stream>>);

struct Stream {
    scope: Arc<CallScope>,
    kept: Printed,
    written: usize,
}

impl Capture {
    pub(super) fn whole(scope: &Arc<CallScope>) -> Self {
        Self::new(scope, Printed { bytes: Vec::new(), memory: Some(scope.memory.empty_reservation()) })
    }

    pub(super) fn tail_only(scope: &Arc<CallScope>) -> Self {
        Self::new(scope, Printed::default())
    }

    fn new(scope: &Arc<CallScope>, kept: Printed) -> Self {
        Self(Arc::new(Mutex::new(Stream { scope: scope.clone(), kept, written: 0 })))
    }

    pub(super) fn take(&self) -> Printed {
        std::mem::take(&mut self.0.lock().kept)
    }

    pub(super) fn tail(&self) -> String {
        let stream = self.0.lock();
        let bytes = &stream.kept.bytes;
        let tail = &bytes[bytes.len().saturating_sub(TAIL)..];
        let ellipsis = if stream.written > tail.len() && !tail.is_empty() { "..." } else { "" };
        format!("{ellipsis}{}", String::from_utf8_lossy(tail).trim_end())
    }

    fn push(&self, bytes: &[u8]) -> Result<(), Fault> {
        let Stream { scope, kept, written } = &mut *self.0.lock();
        *written += bytes.len();
        if *written > scope.limits().max_output.0 {
            return Err(Fault::too_much_output(scope.limits()));
        }
        match &mut kept.memory {
            Some(memory) => {
                memory.grow(bytes.len())?;
                kept.bytes.extend_from_slice(bytes);
            }
            None => {
                if kept.bytes.len() > 2 * TAIL {
                    kept.bytes.drain(..kept.bytes.len() - TAIL);
                }
                kept.bytes.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL)..]);
            }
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
