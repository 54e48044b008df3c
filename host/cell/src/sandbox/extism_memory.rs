//! The memory through which an Extism plug-in and its host pass all data. It lies outside the guest's own.

use ahash::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use toolcell_core::{Fault, Reservation};

/// What a block costs beside its bytes, so that small ones are not free.
const BLOCK_OVERHEAD: usize = 64;
/// No block starts at 0, which means that there is none.
const FIRST_ADDRESS: usize = 8;

/// What a cell has for a plug-in.
#[derive(Default)]
pub(crate) struct ExtismState {
    /// Each call has a new one.
    pub(crate) memory: Option<ExtismMemory>,
    /// These last as long as the instance. They are used only if the key-value store is not granted.
    pub(crate) variables: HashMap<Vec<u8>, Vec<u8>>,
    pub(crate) variables_size: usize,
    /// The status and the headers of the latest HTTP response. The headers are a JSON object.
    pub(crate) response: (u16, String),
}

/// A block is named by its address. As in Extism, a read outside the memory gives zeros, and a write there is lost.
pub struct ExtismMemory {
    bytes: Vec<u8>,
    /// The length of each block that has not been freed.
    blocks: BTreeMap<usize, usize>,
    paid: Reservation,
    pub(crate) input: u64,
    pub(crate) output: Range<u64>,
    pub(crate) error: u64,
}

impl ExtismMemory {
    pub fn new(paid: Reservation) -> Self {
        Self { bytes: Vec::new(), blocks: BTreeMap::new(), paid, input: 0, output: 0..0, error: 0 }
    }

    /// A new block goes after the last one that is in use. The call ends soon, so gaps are not worth filling.
    pub fn allocate(&mut self, length: u64) -> Result<u64, Fault> {
        if length == 0 {
            return Ok(0);
        }
        let start = self.blocks.last_key_value().map_or(FIRST_ADDRESS, |(start, length)| start + length);
        let end = start.saturating_add(index(length));
        self.paid.grow(end.saturating_sub(self.bytes.len()).saturating_add(BLOCK_OVERHEAD))?;
        self.bytes.resize(end.max(self.bytes.len()), 0);
        self.blocks.insert(start, end - start);
        Ok(start as u64)
    }

    pub fn store(&mut self, bytes: &[u8]) -> Result<u64, Fault> {
        let block = self.allocate(bytes.len() as u64)?;
        self.write(block, bytes);
        Ok(block)
    }

    /// The bytes stay as they are, since some guests read a block after they have freed it.
    pub fn free(&mut self, block: u64) {
        if self.blocks.remove(&index(block)).is_some() {
            self.paid.shrink(BLOCK_OVERHEAD);
        }
    }

    /// It is empty if no block starts there.
    pub fn block(&self, block: u64) -> &[u8] {
        self.blocks.get(&index(block)).map_or(&[], |length| &self.bytes[index(block)..][..*length])
    }

    /// For the arguments of Extism's own functions, which are the host's to free.
    pub fn take(&mut self, block: u64) -> Vec<u8> {
        let bytes = self.block(block).to_vec();
        self.free(block);
        bytes
    }

    pub fn read(&self, range: Range<u64>) -> Option<&[u8]> {
        self.bytes.get(index(range.start)..index(range.end))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        if let Some(place) = self.bytes.get_mut(index(address)..).and_then(|rest| rest.get_mut(..bytes.len())) {
            place.copy_from_slice(bytes);
        }
    }
}

fn index(address: u64) -> usize {
    address.try_into().unwrap_or(usize::MAX)
}
