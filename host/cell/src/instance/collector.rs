//! Reads the streams and futures that a guest has returned, to their ends.

use super::Store;
use crate::sandbox::CellState;
use parking_lot::Mutex;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tokio::sync::oneshot;
use toolcell_core::{CallScope, Fault, Reservation};
use wasmtime::StoreContextMut;
use wasmtime::component::{FutureConsumer, FutureReader, Lift, Source, StreamConsumer, StreamReader, StreamResult};

/// Holds all the streams of one result to `max-output` together, and pays for their items for as long as it lives.
#[derive(Clone)]
pub(crate) struct Collector(Arc<Mutex<Tally>>);

struct Tally {
    scope: Arc<CallScope>,
    output: usize,
    memory: Reservation,
}

/// Gives the items once their stream has ended. That takes the store's event loop, which runs the guest meanwhile.
pub(crate) type Collected<T> = oneshot::Receiver<Vec<T>>;

struct Consumer<T> {
    collector: Collector,
    /// The bytes that an item holds outside itself.
    heap_size: fn(&T) -> usize,
    items: Vec<T>,
    end: Option<oneshot::Sender<Vec<T>>>,
}

/// After this many items the guest runs again, and can be interrupted.
const AT_ONCE: usize = 4096;

impl Collector {
    pub(crate) fn new(scope: &Arc<CallScope>) -> Self {
        Self(Arc::new(Mutex::new(Tally { scope: scope.clone(), output: 0, memory: scope.memory.empty_reservation() })))
    }

    pub(crate) fn stream<T: Lift + Unpin + 'static>(
        &self,
        store: &mut Store,
        stream: StreamReader<T>,
        heap_size: fn(&T) -> usize,
    ) -> wasmtime::Result<Collected<T>> {
        let (consumer, collected) = self.consumer(heap_size);
        stream.pipe(store, consumer).map(|()| collected)
    }

    /// Bytes are copied in blocks.
    pub(crate) fn bytes(&self, store: &mut Store, stream: StreamReader<u8>) -> wasmtime::Result<Collected<u8>> {
        let (consumer, collected) = self.consumer(|_| 0);
        stream.pipe(store, ByteConsumer(consumer)).map(|()| collected)
    }

    pub(crate) fn future<T: Lift + Unpin + 'static>(
        &self,
        store: &mut Store,
        future: FutureReader<T>,
        heap_size: fn(&T) -> usize,
    ) -> wasmtime::Result<Collected<T>> {
        let (consumer, collected) = self.consumer(heap_size);
        future.pipe(store, consumer).map(|()| collected)
    }

    /// Pays for what is made of the items.
    pub(crate) fn pay(&self, output: usize, memory: usize) -> Result<(), Fault> {
        let tally = &mut *self.0.lock();
        tally.output += output;
        if tally.output > tally.scope.limits().max_output.0 {
            return Err(Fault::too_much_output(tally.scope.limits()));
        }
        tally.memory.grow(memory)
    }

    fn consumer<T>(&self, heap_size: fn(&T) -> usize) -> (Consumer<T>, Collected<T>) {
        let (end, collected) = oneshot::channel();
        (Consumer { collector: self.clone(), heap_size, items: Vec::new(), end: Some(end) }, collected)
    }
}

impl<T: Lift + 'static> Consumer<T> {
    /// A guest can point many items at one long string, so each is paid for before the next is read.
    fn take(&mut self, mut store: StoreContextMut<CellState>, mut source: Source<'_, T>) -> wasmtime::Result<()> {
        for _ in 0..source.remaining(&mut store).min(AT_ONCE) {
            let mut item = None;
            source.read(&mut store, &mut item)?;
            let size = item.as_ref().map_or(0, self.heap_size);
            self.collector.pay(size + 1, size + size_of::<T>())?;
            self.items.extend(item);
        }
        Ok(())
    }
}

impl<T> Consumer<T> {
    fn finish(&mut self) {
        self.end.take().map(|end| end.send(std::mem::take(&mut self.items)));
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        self.finish();
    }
}

impl<T: Lift + Unpin + 'static> StreamConsumer<CellState> for Consumer<T> {
    type Item = T;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        store: StoreContextMut<CellState>,
        source: Source<'_, T>,
        _: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        Poll::Ready(self.take(store, source).map(|()| StreamResult::Completed))
    }
}

impl<T: Lift + Unpin + 'static> FutureConsumer<CellState> for Consumer<T> {
    type Item = T;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        store: StoreContextMut<CellState>,
        source: Source<'_, T>,
        _: bool,
    ) -> Poll<wasmtime::Result<()>> {
        // The guest need not ever drop its end of a future that it has written.
        Poll::Ready(self.take(store, source).map(|()| self.finish()))
    }
}

struct ByteConsumer(Consumer<u8>);

impl StreamConsumer<CellState> for ByteConsumer {
    type Item = u8;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        store: StoreContextMut<CellState>,
        source: Source<'_, u8>,
        _: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let mut source = source.as_direct(store);
        let length = source.remaining().len();
        self.0.collector.pay(length, length)?;
        self.0.items.extend_from_slice(source.remaining());
        source.mark_read(length);
        Poll::Ready(Ok(StreamResult::Completed))
    }
}
