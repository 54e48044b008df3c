//! Formatted text as the list of labelled pieces that `formatToParts` gives.

use std::fmt;
use writeable::{Part, PartsWrite};

/// Each piece is a label and a text. Of nested labels the outermost counts, so a year is not also an integer.
#[derive(Default)]
pub(super) struct Parts {
    pub(super) pieces: Vec<Vec<String>>,
    label: Option<&'static str>,
    is_piece_open: bool,
}

impl fmt::Write for Parts {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        match self.pieces.last_mut().filter(|_| self.is_piece_open) {
            Some(piece) => piece[1].push_str(text),
            None if text.is_empty() => return Ok(()),
            None => self.pieces.push(vec![self.label.unwrap_or("literal").into(), text.into()]),
        }
        self.is_piece_open = true;
        Ok(())
    }
}

impl PartsWrite for Parts {
    type SubPartsWrite = Self;

    fn with_part(&mut self, part: Part, mut write: impl FnMut(&mut Self) -> fmt::Result) -> fmt::Result {
        // The separators of groups lie inside the integer.
        if self.label.is_some_and(|outer| (outer, part.value) != ("integer", "group")) {
            return write(self);
        }
        let outer = self.label.replace(part.value);
        self.is_piece_open = false;
        write(self)?;
        (self.label, self.is_piece_open) = (outer, false);
        Ok(())
    }
}
