//! A guest's stdout and stderr. They never touch the host's.

use super::Pipes;
use bytes::Bytes;
use parking_lot::Mutex;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use toolcell_core::{CallScope, Fault, PRINTED_TAIL, Reservation};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

const WRITE_PERMIT: usize = 64 * 1024;

/// What a guest wrote to a stream.
#[derive(Default)]
pub(crate) struct Printed {
    pub bytes: Vec<u8>,
    /// Pays for the bytes, unless they are only the few for the log.
    pub memory: Option<Reservation>,
}

/// One stream. More than `max-output` in it ends the call.
#[derive(Clone)]
pub(crate) struct Capture(Arc<Mutex<Stream>>, Option<Pipes>);

struct Stream {
    scope: Arc<CallScope>,
    kept: Printed,
    /// This much of the end of the stream is kept.
    room: usize,
    written: usize,
}

impl Capture {
    pub(super) fn for_result(scope: &Arc<CallScope>, room: usize) -> Self {
        Self::new(scope, Printed { bytes: Vec::new(), memory: Some(scope.memory.empty_reservation()) }, room)
    }

    /// A server's stdout keeps nothing itself.
    pub(super) fn into_pipes(scope: &Arc<CallScope>, pipes: Pipes) -> Self {
        Self(Self::for_log(scope).0, Some(pipes))
    }

    pub(crate) fn for_log(scope: &Arc<CallScope>) -> Self {
        Self::new(scope, Printed::default(), PRINTED_TAIL)
    }

    fn new(scope: &Arc<CallScope>, kept: Printed, room: usize) -> Self {
        Self(Arc::new(Mutex::new(Stream { scope: scope.clone(), kept, room, written: 0 })), None)
    }

    pub(crate) fn restart(&self, scope: &Arc<CallScope>) {
        *self.0.lock() = Stream { scope: scope.clone(), kept: Printed::default(), room: PRINTED_TAIL, written: 0 };
    }

    pub(super) fn take(&self) -> Printed {
        std::mem::take(&mut self.0.lock().kept)
    }

    /// The end of the stream, short enough for the log.
    pub(crate) fn tail(&self) -> String {
        self.last(PRINTED_TAIL)
    }

    /// At most `length` bytes from the end of the stream.
    pub(crate) fn last(&self, length: usize) -> String {
        let stream = self.0.lock();
        let bytes = &stream.kept.bytes;
        let tail = &bytes[bytes.len().saturating_sub(length.min(stream.room))..];
        let ellipsis = if stream.written > tail.len() && !tail.is_empty() { "..." } else { "" };
        format!("{ellipsis}{}", String::from_utf8_lossy(tail).trim_end())
    }

    pub(crate) fn push(&self, bytes: &[u8]) -> Result<(), Fault> {
        if let Some(pipes) = &self.1 {
            return pipes.write(bytes);
        }
        let Stream { scope, kept, room, written } = &mut *self.0.lock();
        *written += bytes.len();
        if *written > scope.limits().max_output.0 {
            return Err(Fault::too_much_output(scope.limits()));
        }
        if kept.bytes.len() / 2 > *room {
            kept.bytes.drain(..kept.bytes.len() - *room);
        }
        let bytes = &bytes[bytes.len().saturating_sub(*room)..];
        if let Some(memory) = &mut kept.memory {
            memory.grow((kept.bytes.len() + bytes.len()).saturating_sub(memory.bytes()))?;
        }
        kept.bytes.extend_from_slice(bytes);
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
