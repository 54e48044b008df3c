//! From an error of Wasmtime's to the fault that a client is told.

use std::fmt::{self, Write};
use toolcell_core::{Bounded, Fault, FaultKind, Limits, text};
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};

/// Makes sense of what Wasmtime reports. `stderr` is the end of what the guest printed there.
pub(super) fn classify(error: &wasmtime::Error, limits: &Limits, stderr: &str) -> Fault {
    let cause = error.root_cause().to_string();
    let fault = if let Some(fault) = error.downcast_ref::<Fault>() {
        fault.clone()
    } else if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
        Fault::new(FaultKind::Exit, format_args!("exited with status {} instead of returning", exit.0))
    } else if let Some(trap) = error.downcast_ref::<Trap>() {
        fault_of_trap(*trap, stderr)
    } else if error.is::<wasmtime::GcHeapOutOfMemory<()>>() {
        Fault::limit(FaultKind::Memory, "needed more memory than", limits.memory, "memory")
    // Wasmtime keeps the types of the next two errors private.
    } else if cause.contains("fuel allocated for hostcalls") {
        Fault::too_much_output(limits)
    } else if cause.contains("handle limit exceeded") || matches!(error.downcast_ref(), Some(ResourceTableError::Full))
    {
        Fault::limit(FaultKind::Resource, "held more handles than", limits.max_handles, "max-handles")
    } else if let Some(fault) = fault_of_machine(error) {
        fault
    } else if error.is::<WasmBacktrace>() {
        Fault::new(FaultKind::Trap, format_args!("trapped: {cause}"))
    } else {
        // With no guest frame on the stack, it came from copying values in or out.
        Fault::invalid_result(cause)
    };
    Fault { backtrace: Bounded(error.downcast_ref().map(frames).unwrap_or_default()), ..fault }
}

/// Recognises the errors for which the machine is to blame, and not the guest.
pub(super) fn fault_of_machine(error: &wasmtime::Error) -> Option<Fault> {
    if error.is::<wasmtime::PoolConcurrencyLimitError>() {
        return Some(Fault::new(FaultKind::Host, "found no room in the host's pool of instances"));
    }
    let cause = error.root_cause().to_string();
    // Wasmtime passes on the errors of system calls under several types, all of which print like this.
    let is_refused_by_system = cause.contains("(os error ") || error.is::<wasmtime::OutOfMemory>();
    let remedy = "the operator should check the machine's free memory and `ulimit -a`";
    is_refused_by_system.then(|| Fault::new(FaultKind::Host, format_args!("was failed by the host: {cause}; {remedy}")))
}

fn fault_of_trap(trap: Trap, stderr: &str) -> Fault {
    // A Rust guest without our SDK prints its panic and then runs into `unreachable`.
    let panic = stderr.rsplit_once(" panicked at ").map(|(_, rest)| rest.split("\nnote: ").next().unwrap_or(rest));
    match (trap, panic) {
        (Trap::StackOverflow, _) => Fault::new(FaultKind::StackOverflow, "overflowed its stack"),
        (Trap::UnreachableCodeReached, Some(panic)) => {
            Fault::new(FaultKind::Panic, format_args!("panicked at {}", panic.trim().replacen('\n', " ", 1)))
        }
        _ => {
            Fault::new(FaultKind::Trap, format_args!("trapped: {}", trap.to_string().trim_start_matches("wasm trap: ")))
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
