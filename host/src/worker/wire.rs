//! Frames as bytes: the call's number and the length, each in 64 bits and little-endian, and then the rest in postcard.

use crate::runtime::Charge;
use serde::Serialize;
use std::io;
use tokio::io::{AsyncBufRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc::UnboundedReceiver;

pub(super) const HEADER: usize = 16;
pub(super) const BUFFER: usize = 64 * 1024;

/// A frame that waits to be written, and what pays for it until then.
pub(super) type Queued = (Vec<u8>, Option<Charge>);

pub(super) fn encode(call: u64, frame: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.resize(HEADER, 0);
    postcard::to_io(frame, &mut bytes).expect("every frame has a form in postcard");
    let length = (bytes.len() - HEADER) as u64;
    bytes[..HEADER].copy_from_slice([call.to_le_bytes(), length.to_le_bytes()].as_flattened());
    bytes
}

/// The call's number, and the length of what follows.
pub(super) async fn read_header(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<(u64, usize)> {
    Ok((input.read_u64_le().await?, input.read_u64_le().await?.try_into().unwrap_or(usize::MAX)))
}

pub(super) async fn read_body(input: &mut (impl AsyncBufRead + Unpin), length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    let mut rest = input.take(length as u64);
    while bytes.len() < length {
        if rest.read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(bytes)
}

/// All that is waiting goes out in one write, so under load a call costs a small part of a system call.
pub(super) async fn write_all(output: impl AsyncWrite + Unpin, mut queue: UnboundedReceiver<Queued>) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER, output);
    while let Some(first) = queue.recv().await {
        let mut next = Some(first);
        while let Some((bytes, _charge)) = next {
            output.write_all(&bytes).await?;
            next = queue.try_recv().ok();
        }
        output.flush().await?;
    }
    Ok(())
}
