//! Why a call ended without a result.

use crate::config::Limits;
use crate::text;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Write};
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};

const MAX_MESSAGE: usize = 1000;

/// The `kind` in an error's `data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FaultKind {
    Panic,
    Trap,
    StackOverflow,
    Exit,
    Timeout,
    Memory,
    Output,
    Resource,
    InvalidResult,
    Host,
    /// The component's worker process died, hung or broke the rules.
    Worker,
}

impl FaultKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Panic => "panic",
            Self::Trap => "trap",
            Self::StackOverflow => "stack_overflow",
            Self::Exit => "exit",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Output => "output",
            Self::Resource => "resource",
            Self::InvalidResult => "invalid_result",
            Self::Host => "host",
            Self::Worker => "worker",
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// One line that a client may see. It completes a sentence that starts with the tool's name.
    pub message: String,
    /// The demangled frames, innermost first. Only the log gets them.
    pub backtrace: Vec<String>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Display) -> Self {
        Self { kind, message: text::line(&message.to_string(), MAX_MESSAGE), backtrace: Vec::new() }
    }

    /// `did` is followed by the limit's value, as in "ran longer than".
    pub fn limit(kind: FaultKind, did: &str, value: impl Display, setting: &str) -> Self {
        Self::new(kind, format_args!("{did} {value}, the limit that `{setting}` sets"))
    }

    pub fn too_much_output(limits: &Limits) -> Self {
        Self::limit(FaultKind::Output, "produced more output than", limits.max_output, "max-output")
    }

    pub fn invalid_result(why: impl Display) -> Self {
        Self::new(FaultKind::InvalidResult, format_args!("returned an invalid result: {why}"))
    }

    /// Makes sense of what Wasmtime reports. `stderr` is the end of what the guest printed there.
    pub(super) fn classify(error: &wasmtime::Error, limits: &Limits, stderr: &str) -> Self {
        let cause = error.root_cause().to_string();
        let fault = if let Some(fault) = error.downcast_ref::<Self>() {
            fault.clone()
        } else if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
            Self::new(FaultKind::Exit, format_args!("exited with status {} instead of returning", exit.0))
        } else if let Some(trap) = error.downcast_ref::<Trap>() {
            Self::of_trap(*trap, stderr)
        } else if error.is::<wasmtime::GcHeapOutOfMemory<()>>() {
            Self::limit(FaultKind::Memory, "needed more memory than", limits.memory, "memory")
        // Wasmtime keeps the types of the next two errors private.
        } else if cause.contains("fuel allocated for hostcalls") {
            Self::too_much_output(limits)
        } else if cause.contains("handle limit exceeded")
            || matches!(error.downcast_ref(), Some(ResourceTableError::Full))
        {
            Self::limit(FaultKind::Resource, "held more handles than", limits.max_handles, "max-handles")
        } else if let Some(fault) = Self::of_machine(error) {
            fault
        } else if error.is::<WasmBacktrace>() {
            Self::new(FaultKind::Trap, format_args!("trapped: {cause}"))
        } else {
            // With no guest frame on the stack, it came from copying values in or out.
            Self::invalid_result(cause)
        };
        Self { backtrace: error.downcast_ref().map(frames).unwrap_or_default(), ..fault }
    }

    /// Recognises the errors for which the machine is to blame, and not the guest.
    pub(super) fn of_machine(error: &wasmtime::Error) -> Option<Self> {
        if error.is::<wasmtime::PoolConcurrencyLimitError>() {
            return Some(Self::new(FaultKind::Host, "found no room in the host's pool of instances"));
        }
        let cause = error.root_cause().to_string();
        // Wasmtime passes on the errors of system calls under several types, all of which print like this.
        let is_refused_by_system = cause.contains("(os error ") || error.is::<wasmtime::OutOfMemory>();
        let remedy = "the operator should check the machine's free memory and `ulimit -a`";
        is_refused_by_system
            .then(|| Self::new(FaultKind::Host, format_args!("was failed by the host: {cause}; {remedy}")))
    }

    fn of_trap(trap: Trap, stderr: &str) -> Self {
        // A Rust guest without our SDK prints its panic and then runs into `unreachable`.
        let panic = stderr.rsplit_once(" panicked at ").map(|(_, rest)| rest.split("\nnote: ").next().unwrap_or(rest));
        match (trap, panic) {
            (Trap::StackOverflow, _) => Self::new(FaultKind::StackOverflow, "overflowed its stack"),
            (Trap::UnreachableCodeReached, Some(panic)) => {
                Self::new(FaultKind::Panic, format_args!("panicked at {}", panic.trim().replacen('\n', " ", 1)))
            }
            _ => Self::new(
                FaultKind::Trap,
                format_args!("trapped: {}", trap.to_string().trim_start_matches("wasm trap: ")),
            ),
        }
    }
}

fn frames(backtrace: &WasmBacktrace) -> Vec<String> {
    let name = |frame: &wasmtime::FrameInfo| match frame.func_name() {
        Some(name) => {
            // A symbol can demangle to exponentially more text.
            let mut demangled = CappedString(String::new());
            let _ = write!(demangled, "{:#}", rustc_demangle::demangle(name));
            text::line(&demangled.0, CappedString::MAX)
        }
        None => format!("function {}", frame.func_index()),
    };
    backtrace.frames().iter().map(name).collect()
}

struct CappedString(String);

impl CappedString {
    const MAX: usize = 200;
}

impl Write for CappedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend(text.chars().take(Self::MAX + 1));
        if self.0.len() > Self::MAX { Err(fmt::Error) } else { Ok(()) }
    }
}
