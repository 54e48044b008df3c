//! One message as it arrives, in pieces. What passes `max-message` is scanned for its id and not kept.

use crate::jsonrpc::{self, Error, Id, IdScanner, Message};
use toolcell_core::Size;
use toolcell_core::lane::LARGE;

pub(super) struct MessageBuffer {
    limit: Size,
    bytes: Vec<u8>,
    /// Takes over from `bytes` when the message turns out too long.
    scanner: Option<IdScanner>,
}

impl MessageBuffer {
    pub(super) fn new(limit: Size) -> Self {
        Self { limit, bytes: Vec::new(), scanner: None }
    }

    /// The sender has said how long the message is.
    pub(super) fn expect(&mut self, length: usize) {
        if length > self.limit.0 {
            self.discard();
        } else {
            // A sender can claim any length, so the claim alone reserves little.
            self.bytes.reserve_exact(length.min(LARGE));
        }
    }

    pub(super) fn push(&mut self, piece: &[u8]) {
        let room = self.limit.0.saturating_sub(self.bytes.len());
        // White space at the end, such as the CR of a CRLF, does not count.
        if piece.len() > room && piece.trim_ascii_end().len() > room {
            self.discard();
        }
        match &mut self.scanner {
            Some(scanner) => scanner.feed(piece),
            // Some of it is kept, as it may turn out to be the middle of an id.
            None => {
                let room = self.limit.0.saturating_add(Id::MAX_LEN) - self.bytes.len();
                self.bytes.extend_from_slice(&piece[..piece.len().min(room)]);
            }
        }
    }

    /// Keeps no more of this message.
    pub(super) fn discard(&mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        self.scanner.get_or_insert_with(|| IdScanner::of(&bytes));
    }

    pub(super) fn is_discarding(&self) -> bool {
        self.scanner.is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The message, or what was learnt of it before it was discarded. The next one can begin.
    pub(super) fn take(&mut self) -> Result<Vec<u8>, IdScanner> {
        self.bytes.truncate(self.limit.0);
        self.scanner.take().map_or_else(|| Ok(std::mem::take(&mut self.bytes)), Err)
    }
}

pub(super) fn too_long(scanner: IdScanner, limit: Size) -> Message {
    let why = format!("the message is longer than {limit}, the limit that `max-message` sets");
    jsonrpc::unreadable(scanner, Error::invalid_request(why))
}
