//! A file as a stream. Each has at most one request on its way to the server.

use super::guest_error;
use crate::sandbox::{FileResult, OpenFile};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, MaybeDone};
use std::pin::Pin;
use std::sync::Arc;
use toolcell_core::services::files::{FileError, MAX_TRANSFER};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

/// A guest that waits before it has asked for any bytes gets this many read for it.
const READ_AHEAD: usize = 16 * 1024;

/// A request that has been sent, or its answer until the guest takes it.
struct Pending<T>(Option<MaybeDone<BoxFuture<'static, FileResult<T>>>>);

impl<T> Pending<T> {
    fn start(&mut self, request: impl Future<Output = FileResult<T>> + Send + 'static) {
        self.0 = Some(MaybeDone::Future(request.boxed()));
    }

    async fn wait(&mut self) {
        if let Some(request) = &mut self.0 {
            request.await;
        }
    }

    /// Gives the answer if it has come.
    fn take(&mut self) -> StreamResult<Option<T>> {
        self.wait().now_or_never();
        let answer = self.0.as_mut().and_then(|request| Pin::new(request).take_output());
        self.0.take_if(|_| answer.is_some());
        answer.transpose().map_err(stream_error)
    }
}

pub(super) struct FileReader {
    file: Arc<OpenFile>,
    position: u64,
    /// What has been read beyond what the guest has asked for.
    buffered: Bytes,
    pending: Pending<Bytes>,
}

impl FileReader {
    pub(super) fn new(file: Arc<OpenFile>, position: u64) -> Self {
        Self { file, position, buffered: Bytes::new(), pending: Pending(None) }
    }

    fn ask_for(&mut self, length: usize) {
        if self.buffered.is_empty() && self.pending.0.is_none() {
            self.pending.start(self.file.read(self.position, length));
        }
    }
}

#[async_trait::async_trait]
impl InputStream for FileReader {
    fn read(&mut self, length: usize) -> StreamResult<Bytes> {
        if length > 0 {
            self.ask_for(length);
        }
        if let Some(bytes) = self.pending.take()? {
            if bytes.is_empty() {
                return Err(StreamError::Closed);
            }
            self.position = self.position.saturating_add(bytes.len() as u64);
            self.buffered = bytes;
        }
        Ok(self.buffered.split_to(length.min(self.buffered.len())))
    }

    async fn blocking_read(&mut self, length: usize) -> StreamResult<Bytes> {
        self.ask_for(length.max(1));
        self.pending.wait().await;
        self.read(length)
    }
}

#[async_trait::async_trait]
impl Pollable for FileReader {
    async fn ready(&mut self) {
        self.ask_for(READ_AHEAD);
        self.pending.wait().await;
    }
}

pub(super) struct FileWriter {
    file: Arc<OpenFile>,
    /// A stream that appends has none.
    position: Option<u64>,
    pending: Pending<u64>,
}

impl FileWriter {
    pub(super) fn new(file: Arc<OpenFile>, position: Option<u64>) -> Self {
        Self { file, position, pending: Pending(None) }
    }
}

#[async_trait::async_trait]
impl OutputStream for FileWriter {
    fn check_write(&mut self) -> StreamResult<usize> {
        self.pending.take()?;
        Ok(if self.pending.0.is_some() { 0 } else { MAX_TRANSFER })
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if self.pending.0.is_some() || bytes.len() > MAX_TRANSFER {
            return Err(StreamError::trap("it wrote more than `check-write` had permitted"));
        }
        let offset = self.position;
        self.position = offset.map(|offset| offset.saturating_add(bytes.len() as u64));
        self.pending.start(self.file.write(offset, bytes));
        Ok(())
    }

    /// Nothing is held back here, and the stream is ready again only once its last write has ended.
    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }
}

#[async_trait::async_trait]
impl Pollable for FileWriter {
    async fn ready(&mut self) {
        self.pending.wait().await;
    }
}

fn stream_error(error: FileError) -> StreamError {
    guest_error(error).downcast().map_or_else(StreamError::Trap, |code| StreamError::LastOperationFailed(code.into()))
}
