//! A file or a folder as a stream, with a future that tells how the stream ended.

use super::convert::guest_error;
use crate::sandbox::{FileResult, OpenFile};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::sync::oneshot;
use toolcell_core::services::files::{FileError, MAX_TRANSFER};
use wasmtime::component::{
    Destination, FutureReader, Lift, Lower, Source, StreamConsumer, StreamProducer, StreamReader, StreamResult,
    WriteBuffer,
};
use wasmtime::{AsContextMut, StoreContextMut};
use wasmtime_wasi::p3::bindings::filesystem::types::ErrorCode;

pub(super) type Ending = FutureReader<Result<(), ErrorCode>>;

/// Dropping it says that the stream has ended well.
struct Report(Option<oneshot::Sender<ErrorCode>>);

impl Report {
    fn new(store: impl AsContextMut) -> wasmtime::Result<(Self, Ending)> {
        let (sender, failure) = oneshot::channel();
        let ending = failure.map(|failure| wasmtime::error::Ok(failure.map_or(Ok(()), Err)));
        Ok((Self(Some(sender)), FutureReader::new(store, ending)?))
    }

    /// A limit that has been reached is a trap, and any other error is the guest's to handle.
    fn fail(&mut self, error: FileError) -> wasmtime::Result<StreamResult> {
        let code = guest_error(error).downcast()?;
        self.0.take().map(|sender| sender.send(code));
        Ok(StreamResult::Dropped)
    }
}

/// `pieces` is polled only while the guest waits for items.
pub(super) fn read<Item, Piece>(
    mut store: impl AsContextMut,
    pieces: BoxStream<'static, FileResult<Piece>>,
) -> wasmtime::Result<(StreamReader<Item>, Ending)>
where
    Item: Lower + Lift + Unpin + 'static,
    Piece: WriteBuffer<Item> + Default,
{
    let (report, ending) = Report::new(&mut store)?;
    Ok((StreamReader::new(store, Reader { pieces, report, item: PhantomData })?, ending))
}

/// With no `position` it appends.
pub(super) fn write(
    mut store: impl AsContextMut,
    mut bytes: StreamReader<u8>,
    file: FileResult<Arc<OpenFile>>,
    position: Option<u64>,
) -> wasmtime::Result<Ending> {
    let (mut report, ending) = Report::new(&mut store)?;
    match file {
        Ok(file) => bytes.pipe(store, Writer { file, position, pending: None, report })?,
        Err(error) => report.fail(error).and_then(|_| bytes.close(store))?,
    }
    Ok(ending)
}

struct Reader<Item, Piece> {
    pieces: BoxStream<'static, FileResult<Piece>>,
    report: Report,
    item: PhantomData<Item>,
}

impl<State, Item: Send + Unpin + 'static, Piece: WriteBuffer<Item> + Default> StreamProducer<State>
    for Reader<Item, Piece>
{
    type Item = Item;
    type Buffer = Piece;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        store: StoreContextMut<'a, State>,
        mut destination: Destination<'a, Item, Piece>,
        is_cancelled: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        // A read of nothing asks whether the stream is ready, and a file always is.
        if destination.remaining(store) == Some(0) {
            return Poll::Ready(Ok(StreamResult::Completed));
        }
        Poll::Ready(match self.pieces.poll_next_unpin(context) {
            Poll::Pending if is_cancelled => Ok(StreamResult::Cancelled),
            Poll::Pending => return Poll::Pending,
            Poll::Ready(None) => Ok(StreamResult::Dropped),
            Poll::Ready(Some(Err(error))) => self.report.fail(error),
            Poll::Ready(Some(Ok(piece))) => {
                destination.set_buffer(piece);
                Ok(StreamResult::Completed)
            }
        })
    }
}

struct Writer {
    file: Arc<OpenFile>,
    position: Option<u64>,
    /// The request that is on its way, and its length.
    pending: Option<(BoxFuture<'static, FileResult<u64>>, usize)>,
    report: Report,
}

impl<State> StreamConsumer<State> for Writer {
    type Item = u8;

    /// A request that has been sent cannot be taken back, so a guest that cancels its write waits for that too.
    fn poll_consume(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        store: StoreContextMut<State>,
        source: Source<'_, u8>,
        _: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let (Self { file, position, pending, report }, mut source) = (self.get_mut(), source.as_direct(store));
        let (request, length) = pending.get_or_insert_with(|| {
            let bytes = Bytes::copy_from_slice(source.remaining().chunks(MAX_TRANSFER).next().unwrap_or_default());
            let length = bytes.len();
            (file.write(*position, bytes).boxed(), length)
        });
        let (written, length) = (ready!(request.poll_unpin(context)), *length);
        *pending = None;
        Poll::Ready(match written {
            Ok(end) => {
                *position = position.and(Some(end));
                source.mark_read(length);
                Ok(StreamResult::Completed)
            }
            Err(error) => report.fail(error),
        })
    }
}
