//! How a function of preview 1 fails.

use crate::sandbox::Fault;
use wasmtime_wasi::p1::types;

/// An error is a number for the guest, or a trap.
pub(super) type WasiResult<T = ()> = Result<T, types::Error>;

pub(super) fn trap(fault: Fault) -> types::Error {
    types::Error::trap(fault.into())
}
