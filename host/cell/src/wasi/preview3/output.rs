//! Standard output and error. Wasmtime's own would hand the guest an error at `max-output`, where the call must end.

use crate::sandbox::{Capture, CellState};
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::sync::oneshot;
use wasmtime::StoreContextMut;
use wasmtime::component::{FutureReader, Linker, Source, StreamConsumer, StreamReader, StreamResult};
use wasmtime_wasi::p3::bindings::cli::types::ErrorCode;

struct Printer {
    capture: Capture,
    /// Its drop tells the guest that the stream has ended.
    _open: oneshot::Sender<()>,
}

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    for (interface, is_stdout) in [("wasi:cli/stdout@0.3.0", true), ("wasi:cli/stderr@0.3.0", false)] {
        let write = move |mut store: StoreContextMut<CellState>, (bytes,): (StreamReader<u8>,)| {
            let (wasi, (_open, closed)) = (store.data_mut().wasi().0, oneshot::channel());
            let capture = if is_stdout { wasi.stdout.clone() } else { wasi.stderr.clone() };
            bytes.pipe(&mut store, Printer { capture, _open })?;
            let ending = async {
                let _ = closed.await;
                wasmtime::error::Ok(Ok::<(), ErrorCode>(()))
            };
            Ok((FutureReader::new(store, ending)?,))
        };
        linker.instance(interface)?.func_wrap("write-via-stream", write)?;
    }
    Ok(())
}

impl StreamConsumer<CellState> for Printer {
    type Item = u8;

    fn poll_consume(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        store: StoreContextMut<CellState>,
        source: Source<'_, u8>,
        _: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let mut source = source.as_direct(store);
        let length = source.remaining().len();
        self.capture.push(source.remaining())?;
        source.mark_read(length);
        Poll::Ready(Ok(StreamResult::Completed))
    }
}
