//! What a core module is started with, and its clocks.

use super::WasiResult;
use super::descriptors::Descriptors;
use crate::sandbox::{CallScope, CommandLine};
use bytes::Bytes;
use std::time::{Duration, Instant, SystemTime};
use wasmtime_wasi::p1::types::Clockid;
use wiggle::{GuestMemory, GuestPtr};

/// The monotonic clock starts here, since Go's runtime gives up on a clock that says zero.
const MONOTONIC_START: Duration = Duration::from_secs(1);

pub(in crate::sandbox) struct Process {
    pub(super) args: Vec<String>,
    /// Each is `NAME=value`.
    pub(super) environment: Vec<String>,
    /// What has not been read yet.
    pub(super) stdin: Bytes,
    pub(super) descriptors: Descriptors,
    started: Instant,
}

impl Process {
    /// Takes the arguments and the input out of `line`, since either can be large.
    pub(in crate::sandbox) fn new(scope: &CallScope, line: &mut CommandLine) -> Self {
        let variables = scope.policy.settings.variables();
        Self {
            args: std::mem::take(&mut line.args),
            environment: variables.map(|(name, value)| format!("{name}={value}")).collect(),
            stdin: std::mem::take(&mut line.stdin).into(),
            descriptors: Descriptors::new(&line.mounts),
            started: Instant::now(),
        }
    }

    /// The clocks of processor time run like the monotonic one, which keeps programs that time themselves working.
    pub(super) fn now(&self, clock: Clockid) -> Duration {
        match clock {
            Clockid::Realtime => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            Clockid::Monotonic => MONOTONIC_START + self.started.elapsed(),
            Clockid::ProcessCputimeId | Clockid::ThreadCputimeId => self.started.elapsed(),
        }
    }
}

/// How many strings there are, and how many bytes they take with a zero after each.
pub(super) fn sizes(strings: &[String]) -> WasiResult<(u32, u32)> {
    Ok((strings.len().try_into()?, strings.iter().map(|string| string.len() + 1).sum::<usize>().try_into()?))
}

pub(super) fn write_strings(
    memory: &mut GuestMemory,
    strings: &[String],
    mut pointers: GuestPtr<GuestPtr<u8>>,
    mut buffer: GuestPtr<u8>,
) -> WasiResult {
    for string in strings {
        memory.write(pointers, buffer)?;
        pointers = pointers.add(1)?;
        buffer = write_bytes(memory, buffer, string.as_bytes())?;
        buffer = write_bytes(memory, buffer, &[0])?;
    }
    Ok(())
}

/// Returns the place after them.
pub(super) fn write_bytes(memory: &mut GuestMemory, at: GuestPtr<u8>, bytes: &[u8]) -> WasiResult<GuestPtr<u8>> {
    let length = bytes.len().try_into()?;
    memory.copy_from_slice(bytes, at.as_array(length))?;
    Ok(at.add(length)?)
}
