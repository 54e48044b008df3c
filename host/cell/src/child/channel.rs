//! Messages between the server and a child: each is one value in postcard, in a frame that starts with its length.

use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};
use toolcell_core::Charge;

const BUFFER: usize = 64 * 1024;
/// A buffer that one long frame has made larger than this is let go, or an idle connection would hold it for good.
const MAX_KEPT_BUFFER: usize = 1 << 20;

/// A frame that waits for its turn, and what pays for it until then.
pub type Queued = (Bytes, Option<Charge>);

/// A frame that is longer than the buffer is written from where it lies.
pub struct Sender(BufWriter<Box<dyn AsyncWrite + Send + Unpin>>);

pub struct Receiver(FramedRead<Box<dyn AsyncRead + Send + Unpin>, LengthDelimitedCodec>);

pub(super) fn open(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> (Sender, Receiver) {
    let codec = LengthDelimitedCodec::builder().length_field_type::<u64>().max_frame_length(usize::MAX).new_codec();
    let sender = Sender(BufWriter::with_capacity(BUFFER, Box::new(output)));
    (sender, Receiver(FramedRead::with_capacity(Box::new(input), codec, BUFFER)))
}

/// The message is measured first, since a buffer that grew after a long string would copy that again.
pub fn encode(message: &impl Serialize) -> Bytes {
    let length = postcard::serialize_with_flavor(message, postcard::ser_flavors::Size::default());
    length
        .and_then(|length| postcard::to_io(message, Vec::with_capacity(length)))
        .expect("every message has a form in postcard")
        .into()
}

impl Sender {
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.feed(encode(message)).await?;
        self.0.flush().await
    }

    /// All that is waiting goes out in one write, so under load a call costs a small part of a system call.
    ///
    /// It fails with `TimedOut` if the other side takes longer than `patience` over one.
    pub async fn send_all(mut self, mut queue: UnboundedReceiver<Queued>, patience: Duration) -> io::Result<()> {
        while let Some((frame, mut _charge)) = queue.recv().await {
            timeout(patience, self.feed(frame)).await??;
            while let Ok((frame, charge)) = queue.try_recv() {
                timeout(patience, self.feed(frame)).await??;
                _charge = charge;
            }
            timeout(patience, self.0.flush()).await??;
        }
        Ok(())
    }

    async fn feed(&mut self, frame: Bytes) -> io::Result<()> {
        self.0.write_u64(frame.len() as u64).await?;
        self.0.write_all(&frame).await
    }
}

impl Receiver {
    /// A frame of more than `max_length` bytes is an error of the kind `InvalidData`, and none of it is read.
    pub async fn frame(&mut self, max_length: usize) -> io::Result<Bytes> {
        self.0.decoder_mut().set_max_frame_length(max_length);
        let frame = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)??;
        if frame.len() > MAX_KEPT_BUFFER {
            *self.0.read_buffer_mut() = BytesMut::from(&self.0.read_buffer()[..]);
        }
        Ok(frame.freeze())
    }

    pub async fn receive<T: DeserializeOwned>(&mut self, max_length: usize) -> io::Result<T> {
        let frame = self.frame(max_length).await?;
        postcard::from_bytes(&frame).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}
