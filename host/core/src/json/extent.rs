//! How large some JSON text would be once parsed, found out without parsing it.

use super::strings::end_of_string;
use serde_json::Value;

/// The deepest JSON that the host handles. serde_json gives up at 128, and replies add a few levels.
pub const MAX_DEPTH: usize = 120;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub depth: usize,
    /// At least the number of values and keys.
    pub nodes: usize,
    /// The number of arrays and objects.
    pub containers: usize,
    pub bytes: usize,
}

impl Extent {
    /// Measures in one pass and constant memory. The text need not be valid.
    pub fn of(json: &[u8]) -> Self {
        let mut extent = Self { depth: 0, nodes: 1, containers: 0, bytes: json.len() };
        let mut depth = 0usize;
        let mut at = 0;
        while let Some(byte) = json.get(at) {
            at += 1;
            match byte {
                b'"' => at = end_of_string(json, at),
                b'{' | b'[' => {
                    depth += 1;
                    extent.depth = extent.depth.max(depth);
                    extent.nodes += 1;
                    extent.containers += 1;
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' | b':' => extent.nodes += 1,
                _ => {}
            }
        }
        extent
    }

    /// About how many bytes it takes as a tree of [`Value`]s.
    ///
    /// A container makes room for four values at its first, so `[[0],[0]]` grows more than a hundredfold.
    pub fn tree_size(self) -> usize {
        (self.nodes + 4 * self.containers).saturating_mul(size_of::<Value>()).saturating_add(self.bytes)
    }
}
