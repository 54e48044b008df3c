//! The id of a message that cannot be parsed.

use super::Id;

/// Finds the id of a message that is too big, too deep or too broken to parse, in constant memory.
///
/// Without its id an error never reaches the request that waits for it, and some clients write the
/// id last.
#[derive(Debug, Default)]
pub struct IdScanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The text of the top-level key or value being read, up to a little over the longest id.
    token: Vec<u8>,
    value_is_id: bool,
    id: Option<Id>,
    has_method: bool,
    has_outcome: bool,
}

impl IdScanner {
    pub fn of(bytes: &[u8]) -> Self {
        let mut scanner = Self::default();
        scanner.feed(bytes);
        scanner
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        loop {
            if self.in_string && !self.escaped && !self.is_recording() {
                bytes = &bytes[memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len())..];
            }
            let Some((&byte, rest)) = bytes.split_first() else { return };
            bytes = rest;
            self.step(byte);
        }
    }

    pub fn id(&self) -> Option<Id> {
        self.id.clone()
    }

    pub fn is_response(&self) -> bool {
        self.has_outcome && !self.has_method
    }

    fn is_recording(&self) -> bool {
        self.depth == 1 && self.token.len() <= Id::MAX_LEN
    }

    fn step(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return self.record(byte);
        }
        match byte {
            b'{' | b'[' => {
                // A bracket in the token makes it no valid id, which is right for an object or an array.
                self.record(byte);
                self.depth += 1;
            }
            b'}' | b']' => {
                self.end_value();
                self.depth = self.depth.saturating_sub(1);
            }
            b',' => self.end_value(),
            b':' if self.depth == 1 => {
                self.value_is_id = self.token == br#""id""#;
                self.has_method |= self.token == br#""method""#;
                self.has_outcome |= self.token == br#""result""# || self.token == br#""error""#;
                self.token.clear();
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                self.in_string = byte == b'"';
                self.record(byte);
            }
        }
    }

    fn record(&mut self, byte: u8) {
        if self.is_recording() {
            self.token.push(byte);
        }
    }

    fn end_value(&mut self) {
        if self.depth == 1 {
            if std::mem::take(&mut self.value_is_id) {
                self.id = str::from_utf8(&self.token).ok().and_then(Id::parse);
            }
            self.token.clear();
        }
    }
}
