//! What a command is started with.

use super::descriptors::Descriptors;
use super::{Capture, Pipes, Preopen};
use bytes::Bytes;
use std::time::{Duration, Instant, SystemTime};
use toolcell_core::CellSettings;
use wasmtime_wasi::p1::types::Clockid;

/// The monotonic clock starts here, since Go's runtime gives up on a clock that says zero.
const MONOTONIC_START: Duration = Duration::from_secs(1);

/// A guest that has one prints its result, and not only something to log.
#[derive(Default)]
pub(crate) struct CommandLine {
    pub(crate) args: Vec<String>,
    pub(crate) stdin: Vec<u8>,
    /// A server has these in place of `stdin` and of a result.
    pub(crate) server: Option<ServerStreams>,
}

#[derive(Clone)]
pub(crate) struct ServerStreams {
    pub(crate) pipes: Pipes,
    pub(crate) stderr: Capture,
    /// Only a core module can tell.
    pub(crate) is_stdin_nonblocking: bool,
    /// Such a guest joins each path to `PWD`, so none of its paths is taken for a relative one.
    pub(crate) resolves_paths_itself: bool,
}

/// The state of preview 1, which Wasmtime keeps itself for a component.
pub(crate) struct Process {
    pub(crate) args: Vec<String>,
    /// Each is `NAME=value`.
    pub(crate) environment: Vec<String>,
    /// What has not been read yet.
    pub(crate) stdin: Bytes,
    pub(crate) server: Option<ServerStreams>,
    pub(crate) descriptors: Descriptors,
    started: Instant,
}

impl Process {
    pub(super) fn new(settings: &CellSettings, line: CommandLine) -> Self {
        Self {
            args: line.args,
            environment: settings.variables().map(|(name, value)| format!("{name}={value}")).collect(),
            stdin: line.stdin.into(),
            server: line.server,
            descriptors: Descriptors::new(Preopen::all_for_command(settings)),
            started: Instant::now(),
        }
    }

    /// The clocks of processor time run like the monotonic one, which keeps programs that time themselves working.
    pub(crate) fn now(&self, clock: Clockid) -> Duration {
        match clock {
            Clockid::Realtime => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            Clockid::Monotonic => MONOTONIC_START + self.started.elapsed(),
            Clockid::ProcessCputimeId | Clockid::ThreadCputimeId => self.started.elapsed(),
        }
    }
}
