//! The memory through which an Extism plug-in and its host pass all data. It lies outside the guest's own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use toolcell_core::{CallScope, Fault, Reservation};

/// What a block costs beside its bytes, so that small ones are not free.
const BLOCK_OVERHEAD: usize = 64;
/// No block starts at 0, which means that there is none.
const FIRST_ADDRESS: usize = 8;

/// A block is named by its address. As in Extism, a read outside the memory gives zeros, and a write there is lost.
pub struct ExtismMemory {
    bytes: Vec<u8>,
    /// The length of each block that has not been freed.
    blocks: BTreeMap<usize, usize>,
    scope: Arc<CallScope>,
    paid: Reservation,
    pub(crate) input: u64,
    pub(crate) output: Range<u64>,
    pub(crate) error: u64,
}

impl ExtismMemory {
    pub fn new(scope: Arc<CallScope>) -> Self {
        let paid = scope.memory.empty_reservation();
        Self { bytes: Vec::new(), blocks: BTreeMap::new(), scope, paid, input: 0, output: 0..0, error: 0 }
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
    pub fn take(&mut self, block: u64) -> Result<Vec<u8>, Fault> {
        let bytes = self.copy_out(self.block(block))?;
        self.free(block);
        Ok(bytes)
    }

    pub(crate) fn output(&self) -> Result<Vec<u8>, Fault> {
        self.copy_out(self.read(self.output.clone()).unwrap_or_default())
    }

    /// One transfer out of a plug-in is bounded, as one out of a component is.
    fn copy_out(&self, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
        let limits = self.scope.limits();
        if bytes.len() > limits.max_output.0 { Err(Fault::too_much_output(limits)) } else { Ok(bytes.to_vec()) }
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
