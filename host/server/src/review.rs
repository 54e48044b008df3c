//! Looks at components without serving them: what a file offers, and what a lock file pins.

pub use crate::catalog::lock::{Lock, Pin};
pub use crate::catalog::{Build, Found, scan, scan_existing, shown};
pub use crate::schema::refusable;
pub use toolcell_cell::child::confinement::lacking as confinement_lacking;
pub use toolcell_cell::{Description, Kind};

use crate::api::this_program;
use crate::catalog::Builder;
use anyhow::Result;
use futures_util::future::BoxFuture;
use std::path::Path;
use toolcell_core::{Digest, Limits, Supervisor};

/// Compiles files as a server would, into the same cache. A guest describes itself with no grant.
///
/// Its futures are boxed, so that the crate which awaits them does not compile them again.
pub struct Reviewer(Builder);

impl Reviewer {
    /// The program must have called [`crate::run_child_if_asked`].
    pub fn new(limits: &Limits) -> Result<Self> {
        Builder::new(this_program()?, limits, &Supervisor::default()).map(Self)
    }

    /// `limits` are those of the file's component.
    pub fn build<'a>(&'a self, file: &'a Path, limits: &'a Limits) -> BoxFuture<'a, Result<Build>> {
        Box::pin(self.0.build(file, limits))
    }

    /// Does the same for a file that is yet to be written to `destination`.
    pub fn build_bytes<'a>(
        &'a self,
        destination: &'a Path,
        bytes: &'a [u8],
        limits: &'a Limits,
    ) -> BoxFuture<'a, Result<Build>> {
        Box::pin(self.0.compile_bytes(destination, Digest::of(bytes), bytes, limits))
    }
}
