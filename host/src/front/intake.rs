//! One message as it arrives, in pieces. What passes `max-message` is skimmed and not kept.

use crate::config::Size;
use crate::jsonrpc::{self, Error, Id, Message, Skim};
use crate::lane::LARGE;

pub(super) struct Intake {
    limit: Size,
    bytes: Vec<u8>,
    /// Takes over from `bytes` when the message turns out too long.
    skim: Option<Skim>,
}

impl Intake {
    pub(super) fn new(limit: Size) -> Self {
        Self { limit, bytes: Vec::new(), skim: None }
    }

    /// The sender has said how long the message is.
    pub(super) fn expect(&mut self, length: usize) {
        if length > self.limit.0 {
            self.discard();
        } else {
            // A claim alone reserves little.
            self.bytes.reserve_exact(length.min(LARGE));
        }
    }

    pub(super) fn push(&mut self, piece: &[u8]) {
        let room = self.limit.0.saturating_sub(self.bytes.len());
        // White space at the end, such as the CR of a CRLF, does not count.
        if piece.len() > room && piece.trim_ascii_end().len() > room {
            self.discard();
        }
        match &mut self.skim {
            Some(skim) => skim.feed(piece),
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
        self.skim.get_or_insert_with(|| Skim::of(&bytes));
    }

    pub(super) fn is_discarding(&self) -> bool {
        self.skim.is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The message, or what was learnt of it before it was discarded. The next one can begin.
    pub(super) fn take(&mut self) -> Result<Vec<u8>, Skim> {
        self.bytes.truncate(self.limit.0);
        self.skim.take().map_or_else(|| Ok(std::mem::take(&mut self.bytes)), Err)
    }
}

pub(super) fn too_long(skim: Skim, limit: Size) -> Message {
    let why = format!("the message is longer than {limit}, the limit that `max-message` sets");
    jsonrpc::unreadable(skim, Error::invalid_request(why))
}
