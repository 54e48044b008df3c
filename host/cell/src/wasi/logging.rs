//! `wasi:logging`. A line reaches the client as any log message does, and the operator's log as stderr does.

use crate::sandbox::CellState;
use toolcell_core::Fault;
use toolcell_core::services::client::{Level, Notice};
use wasmtime::component::{ComponentType, Lift, Linker};

const INTERFACES: [&str; 2] = ["wasi:logging/logging", "wasi:logging/logging@0.1.0-draft"];

#[derive(Clone, Copy, Debug, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[expect(dead_code, reason = "Wasmtime makes the cases from their numbers")]
enum WasiLevel {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    for interface in INTERFACES {
        let mut interface = linker.instance(interface)?;
        interface.func_wrap("log", |mut store, (level, context, message): (WasiLevel, String, String)| {
            let line = if context.is_empty() { message } else { format!("{context}: {message}") };
            let label = format!("{level:?}");
            let level = match level {
                WasiLevel::Trace | WasiLevel::Debug => Level::Debug,
                WasiLevel::Info => Level::Info,
                WasiLevel::Warn => Level::Warning,
                WasiLevel::Error => Level::Error,
                WasiLevel::Critical => Level::Critical,
            };
            Ok(log(store.data_mut(), &label, level, line)?)
        })?;
    }
    Ok(())
}

/// `label` is the guest's own name for the level.
pub(crate) fn log(state: &mut CellState, label: &str, level: Level, line: String) -> Result<(), Fault> {
    [label, ": ", &line, "\n"].into_iter().try_for_each(|part| state.wasi().0.stderr.push(part.as_bytes()))?;
    state.host().notify(Notice::Log { level, json: serde_json::Value::from(line).to_string() });
    Ok(())
}
