//! The process that compiles and describes one file. Neither can be interrupted or bounded in
//! memory from inside a process, and both are driven by a stranger's bytes.
//!
//! It reads the file from stdin. To stdout it writes one line of JSON, a `Result` of the
//! description, and then the compiled code.

use super::diagnose;
use crate::config::{Limits, Store};
use crate::guest::{Description, Runtime};
use crate::sandbox::Sandbox;
use crate::supervisor::Supervisor;
use anyhow::{Result, anyhow};
use std::io::{Read, Write};
use wasmtime::component::Component;

pub(super) type Verdict = Result<Description, String>;

pub fn run(limits: Limits) -> Result<()> {
    let runtime = Runtime::new(Sandbox::new(&limits, Store::Sqlite(None), &Supervisor::default())?)?;
    confine(&limits)?;
    let mut file = Vec::new();
    std::io::stdin().read_to_end(&mut file)?;
    let (verdict, code): (Verdict, _) = match compile(&runtime, &file, limits) {
        Ok((description, code)) => (Ok(description), code),
        Err(error) => (Err(crate::text::line(&format!("{error:#}"), 1000)), Vec::new()),
    };
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "{}", serde_json::to_string(&verdict)?)?;
    stdout.write_all(&code)?;
    Ok(stdout.flush()?)
}

fn compile(runtime: &Runtime, file: &[u8], limits: Limits) -> Result<(Description, Vec<u8>)> {
    let wasm = diagnose::component(file)?;
    let component = Component::from_binary(runtime.sandbox.engine(), &wasm)
        .map_err(|error| anyhow!("it cannot be compiled ({error:#}); build it again, for WASI 0.2"))?;
    let code = component.serialize()?;
    let executor = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    Ok((executor.block_on(runtime.describe(&component, &wasm, limits))?, code))
}

#[cfg(target_os = "linux")]
fn confine(limits: &Limits) -> Result<()> {
    use rustix::process::{Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit};
    set_parent_process_death_signal(Some(Signal::KILL))?;
    crate::lane::lower_priority();
    // The data limit counts writable pages, used or not, so what the engine has reserved comes on top.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status.split_once("VmData:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<u64>().ok());
    let data = (limits.compile_memory.0 as u64).saturating_add(kib.unwrap_or(0) * 1024);
    for (resource, limit) in [(Resource::Data, data), (Resource::Core, 0)] {
        let limit = Some(limit.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &Limits) -> Result<()> {
    Ok(())
}
