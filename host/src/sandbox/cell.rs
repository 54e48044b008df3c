//! The store that one call's instance lives in, with the call's limits on it.

use super::preview1::Process;
use super::state::Capabilities;
use super::{CallScope, CommandLine, Fault, Printed, Scratch, ScratchPath, State};
use crate::config::Limits;
use crate::runtime::lane;
use std::sync::Arc;
use wasmtime::{Engine, Store, UpdateDeadline};

/// A guest runs for one to two ticks before it yields.
const TICKS_PER_SLICE: u64 = 2;
/// One transfer out of a guest may pass `max-output` by this much, for the host's own structures.
const TRANSFER_SLACK: usize = 1 << 20;

pub struct Cell<T: 'static> {
    store: Store<State<T>>,
}

impl<T: Default + Send> Cell<T> {
    pub fn new(engine: &Engine, scope: &Arc<CallScope>) -> Self {
        let capabilities = Capabilities::new(scope.clone(), scope.memory.empty_reservation());
        let mut store = Store::new(engine, State { imports: T::default(), capabilities });
        store.limiter(|state| &mut state.capabilities.memory);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(TICKS_PER_SLICE, Box::pin(lane::step_aside())))
        });
        let mut cell = Self { store };
        cell.apply(scope.limits());
        cell
    }

    /// Gives a cell that was made ahead of its call to that call, which pays for the memory in it from now on.
    pub fn hand_over(&mut self, scope: &Arc<CallScope>) -> Result<(), Fault> {
        let memory = scope.memory.reserve(self.memory_size())?;
        self.store.data_mut().capabilities = Capabilities::new(scope.clone(), memory);
        self.apply(scope.limits());
        Ok(())
    }

    /// Ends the call and leaves the instance as it is, with its open files. Gives the size of its memory, which the
    /// call no longer pays for.
    pub fn suspend(&mut self) -> usize {
        let size = self.memory_size();
        let State { imports, capabilities } = self.store.data_mut();
        *imports = T::default();
        capabilities.memory.shrink(size);
        capabilities.end_call();
        size
    }

    /// Gives a suspended cell of `size` bytes to the next call, whose quotas start at nothing.
    pub fn resume(&mut self, scope: &Arc<CallScope>, size: usize) -> Result<(), Fault> {
        let capabilities = &mut self.store.data_mut().capabilities;
        capabilities.memory = scope.memory.reserve(size)?;
        capabilities.begin_call(scope);
        self.apply(scope.limits());
        Ok(())
    }

    /// Whether the guest has called any capability, and so may have learnt something of the scope that it is in.
    pub fn has_used_capabilities(&self) -> bool {
        self.store.data().capabilities.is_used
    }

    pub fn memory_size(&self) -> usize {
        self.store.data().capabilities.memory.bytes()
    }

    pub fn store(&mut self) -> &mut Store<State<T>> {
        &mut self.store
    }

    pub fn set_command_line(&mut self, command_line: CommandLine) {
        self.store.data_mut().capabilities.command_line = Some(command_line);
    }

    /// Does the same for a core module.
    pub fn set_module_command_line(&mut self, mut command_line: CommandLine) {
        let capabilities = &mut self.store.data_mut().capabilities;
        capabilities.process = Some(Box::new(Process::new(capabilities.scope(), &mut command_line)));
        self.set_command_line(command_line);
    }

    /// The files count against the same limits as those that the guest writes.
    pub async fn put_files(&mut self, scratch: &Arc<Scratch>, files: Vec<(ScratchPath, Vec<u8>)>) -> Result<(), Fault> {
        if files.is_empty() {
            return Ok(());
        }
        scratch.put(files, &mut self.store.data_mut().capabilities.wasi().0.files).await
    }

    /// All that a command wrote to stdout.
    pub fn take_stdout(&mut self) -> Printed {
        self.store.data().capabilities.wasi.as_ref().map(|wasi| wasi.stdout.take()).unwrap_or_default()
    }

    /// As much of the end of stderr as has been kept.
    pub fn stderr(&self) -> String {
        self.store.data().capabilities.wasi.as_ref().map(|wasi| wasi.stderr.last(usize::MAX)).unwrap_or_default()
    }

    /// Names the reason why a guest did not return.
    pub fn fault(&mut self, error: &wasmtime::Error) -> Fault {
        let stderr = self.stderr();
        Fault::classify(error, self.store.data_mut().capabilities.scope().limits(), &stderr)
    }

    /// Ends the call: lets go of its files, connections and charges. Only the instance is left to tear down.
    pub fn release(&mut self) {
        let State { imports, capabilities } = self.store.data_mut();
        *imports = T::default();
        capabilities.table = Default::default();
        capabilities.command_line = None;
        capabilities.process = None;
        capabilities.memory.shrink(usize::MAX);
        capabilities.end_call();
        capabilities.wasi = None;
    }

    fn apply(&mut self, limits: &Limits) {
        self.store.set_hostcall_fuel(limits.max_output.0 + TRANSFER_SLACK);
        self.store.set_max_component_handles(limits.max_handles.0);
        self.store.set_epoch_deadline(TICKS_PER_SLICE);
    }
}
