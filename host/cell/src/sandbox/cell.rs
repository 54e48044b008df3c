//! The store that one call's instance lives in, with the call's limits on it.

use super::trap::classify;
use super::{CellState, CommandLine, Printed, Process};
use std::sync::Arc;
use toolcell_core::services::HostServices;
use toolcell_core::{Answers, CallScope, Fault, Limits, lane};
use wasmtime::{Engine, Store, UpdateDeadline};

/// A guest runs for one to two ticks before it yields.
const TICKS_PER_SLICE: u64 = 2;
/// One transfer out of a guest may pass `max-output` by this much, for the host's own structures.
const TRANSFER_SLACK: usize = 1 << 20;
/// Wasmtime has several entries for each task and stream of WASI 0.3, and keeps some after the guest's handle is gone.
const ASYNC_ENTRIES_PER_HANDLE: usize = 8;

pub(crate) struct Cell {
    store: Store<CellState>,
}

impl Cell {
    pub(crate) fn new(engine: &Engine, scope: &Arc<CallScope>) -> Self {
        let mut store = Store::new(engine, CellState::new(scope.clone(), scope.memory.empty_reservation()));
        store.limiter(|state| &mut state.memory);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(TICKS_PER_SLICE, Box::pin(lane::step_aside())))
        });
        let mut cell = Self { store };
        cell.apply(scope.limits());
        cell
    }

    /// Lets the guest reach the server, and the answers of the call's earlier rounds.
    pub(crate) fn connect(&mut self, services: Option<Arc<dyn HostServices>>, answers: Option<Arc<Answers>>) {
        let state = self.store.data_mut();
        state.host.connect(services);
        state.answers = answers;
    }

    /// Gives a cell that was made ahead of its call to that call, which pays for the memory in it from now on.
    pub(crate) fn hand_over(&mut self, scope: &Arc<CallScope>) -> Result<(), Fault> {
        *self.store.data_mut() = CellState::new(scope.clone(), scope.memory.reserve(self.memory_size())?);
        self.apply(scope.limits());
        Ok(())
    }

    /// Ends the call and leaves the instance as it is, with its open files. Gives the size of its memory, which the
    /// call no longer pays for.
    pub(crate) fn suspend(&mut self) -> usize {
        let size = self.memory_size();
        self.store.data_mut().end_call();
        size
    }

    /// Gives a suspended cell of `size` bytes to the call that it has just been connected to.
    pub(crate) fn resume(&mut self, scope: &Arc<CallScope>, size: usize) -> Result<(), Fault> {
        self.store.data_mut().resume(scope, scope.memory.reserve(size)?);
        self.apply(scope.limits());
        Ok(())
    }

    /// Whether the guest has called any import, and so may have learnt something of the scope that it is in.
    pub(crate) fn has_called_host(&self) -> bool {
        self.store.data().is_used
    }

    /// A guest that has asked the server for nothing has written no file.
    pub(crate) fn has_asked_server(&self) -> bool {
        self.store.data().has_used_host
    }

    pub(crate) fn memory_size(&self) -> usize {
        self.store.data().memory.0.bytes()
    }

    pub(crate) fn store(&mut self) -> &mut Store<CellState> {
        &mut self.store
    }

    pub(crate) fn set_command_line(&mut self, command_line: CommandLine) {
        self.store.data_mut().command_line = Some(command_line);
    }

    /// Does the same for a core module.
    pub(crate) fn set_module_command_line(&mut self, command_line: CommandLine) {
        let (state, server) = (self.store.data_mut(), command_line.server.clone());
        state.process = Some(Box::new(Process::new(&state.scope().policy.settings, command_line)));
        self.set_command_line(CommandLine { server, ..CommandLine::default() });
    }

    /// All that a command wrote to stdout.
    pub(crate) fn take_stdout(&mut self) -> Printed {
        self.store.data().wasi.as_ref().map(|wasi| wasi.stdout.take()).unwrap_or_default()
    }

    /// As much of the end of stderr as has been kept.
    pub(crate) fn stderr(&self) -> String {
        self.store.data().wasi.as_ref().map(|wasi| wasi.stderr.last(usize::MAX)).unwrap_or_default()
    }

    /// Names the reason why a guest did not return.
    pub(crate) fn fault(&mut self, error: &wasmtime::Error) -> Fault {
        let stderr = self.stderr();
        classify(error, self.store.data_mut().scope().limits(), &stderr)
    }

    /// Ends the call: lets go of its streams, connections and charges. Only the instance is left to tear down.
    pub(crate) fn release(&mut self) {
        let state = self.store.data_mut();
        state.end_call();
        state.table = Default::default();
        (state.command_line, state.process, state.wasi) = (None, None, None);
    }

    fn apply(&mut self, limits: &Limits) {
        self.store.set_hostcall_fuel(limits.max_output.0 + TRANSFER_SLACK);
        self.store.set_max_component_handles(limits.max_handles.0);
        if let Some(table) = self.store.concurrent_resource_table() {
            table.set_max_capacity(ASYNC_ENTRIES_PER_HANDLE * limits.max_handles.0);
        }
        self.store.set_epoch_deadline(TICKS_PER_SLICE);
    }
}
