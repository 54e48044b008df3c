//! How a function of preview 1 fails.

use crate::wasi::filesystem::guest_error;
use toolcell_core::Fault;
use toolcell_core::services::files::FileError;
use wasmtime_wasi::p1::types;

/// An error is a number for the guest, or a trap.
pub(super) type WasiResult<T = ()> = Result<T, types::Error>;

pub(super) fn trap(fault: Fault) -> types::Error {
    types::Error::trap(fault.into())
}

pub(super) fn refused(error: FileError) -> types::Error {
    guest_error(error).into()
}
