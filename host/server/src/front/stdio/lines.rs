//! Cuts a stream into lines.

use crate::front::message_buffer::MessageBuffer;
use crate::jsonrpc::IdScanner;
use toolcell_core::Size;

/// A line without its LF, or the remains of one that is too long.
pub(super) type Line = Result<Vec<u8>, IdScanner>;

pub struct Lines(MessageBuffer);

impl Lines {
    pub fn new(limit: Size) -> Self {
        Self(MessageBuffer::new(limit))
    }

    /// Takes from `input` up to the end of the next line that is not blank, or else all of it.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<Line> {
        while let Some(end) = memchr::memchr(b'\n', input) {
            self.0.push(&input[..end]);
            *input = &input[end + 1..];
            if let Some(line) = self.end() {
                return Some(line);
            }
        }
        self.0.push(std::mem::take(input));
        None
    }

    /// What has arrived of a line that has no LF yet.
    pub fn end(&mut self) -> Option<Line> {
        let is_blank = |line: &[u8]| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty();
        Some(self.0.take()).filter(|line| !line.as_deref().is_ok_and(is_blank))
    }
}
