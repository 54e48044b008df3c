//! A folder's entries. Wasmtime reads them all at once, so they count against the call's memory.

use crate::sandbox::Reservation;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::DirectoryEntry;

/// Stands in the table in place of Wasmtime's stream.
pub(in crate::sandbox) struct ChargedEntries {
    pub(super) entries: std::vec::IntoIter<FsResult<DirectoryEntry>>,
    pub(super) _memory: Reservation,
}

impl ChargedEntries {
    pub(in crate::sandbox) fn as_slice(&self) -> &[FsResult<DirectoryEntry>] {
        self.entries.as_slice()
    }
}
