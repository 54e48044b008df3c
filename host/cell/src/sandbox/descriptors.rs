//! The numbers by which a core module knows its files.

use super::{Folder, FolderListing, OpenFile, Preopen};
use std::sync::Arc;
use toolcell_core::{Count, Fault, FaultKind};
use wasmtime_wasi::p1::types::Fdflags;

pub(crate) struct Descriptors {
    open: Vec<Option<Open>>,
    /// How many there were at the start, which do not count against `max-handles`.
    initial: usize,
}

pub(crate) enum Open {
    Stdin,
    Stdout,
    Stderr,
    File(PositionedFile),
    Folder {
        folder: Folder,
        /// The name under which the module was started with it.
        preopened_as: Option<String>,
        /// What the listing that is under way has found.
        listing: Option<FolderListing>,
    },
}

pub(crate) struct PositionedFile {
    pub(crate) file: Arc<OpenFile>,
    pub(crate) position: u64,
    pub(crate) flags: Fdflags,
}

impl Descriptors {
    pub(super) fn new(preopens: Vec<Preopen>) -> Self {
        let folder = |Preopen { name, folder }| Open::Folder { folder, preopened_as: Some(name), listing: None };
        let streams = [Open::Stdin, Open::Stdout, Open::Stderr];
        let open: Vec<_> = streams.into_iter().chain(preopens.into_iter().map(folder)).map(Some).collect();
        Self { initial: open.len(), open }
    }

    /// Takes the lowest free number, as programs that redirect their streams expect.
    pub(crate) fn add(&mut self, open: Open, limit: Count) -> Result<usize, Fault> {
        let number = self.open.iter().position(Option::is_none).unwrap_or(self.open.len());
        if number >= self.initial + limit.0 {
            return Err(Fault::limit(FaultKind::Resource, "held more handles than", limit, "max-handles"));
        }
        self.open.resize_with(self.open.len().max(number + 1), || None);
        self.open[number] = Some(open);
        Ok(number)
    }

    pub(crate) fn slot(&mut self, number: u32) -> Option<&mut Option<Open>> {
        self.open.get_mut(number as usize)
    }
}
