//! The host's side of one instance.

use super::files::FileQuota;
use super::http::Sender;
use super::output::Capture;
use super::preview1::Process;
use super::{CallScope, CommandLine, Fault, Mount, Remedy, Reservation};
use std::sync::Arc;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// Random bytes are made on the executor's thread, so one request for them must be short.
const MAX_RANDOM: u64 = 1 << 20;
/// This much of the end of a command's stderr goes into its result.
const MAX_STDERR: usize = 64 * 1024;
/// Each of a call's handles can be a header map of this size.
const MAX_HEADERS: usize = 32 * 1024;

/// The data of a store. `T` serves the imports that the layer above adds.
pub struct State<T> {
    pub imports: T,
    pub(super) capabilities: Capabilities,
}

/// Implements the interfaces of each capability.
pub(super) struct Capabilities {
    scope: Arc<CallScope>,
    /// Whether the guest has called any capability.
    pub(super) is_used: bool,
    pub(super) command_line: Option<CommandLine>,
    /// Only a core module has one.
    pub(super) process: Option<Box<Process>>,
    /// Pays for the guest's memories and tables.
    pub(super) memory: Reservation,
    pub(super) table: ResourceTable,
    /// This is made on first use, since most calls never touch WASI.
    pub(super) wasi: Option<Box<Wasi>>,
}

pub(super) struct Wasi {
    pub(super) context: WasiCtx,
    pub(super) stdout: Capture,
    pub(super) stderr: Capture,
    pub(super) files: FileQuota,
    pub(super) mounts: Vec<Mount>,
    http_context: WasiHttpCtx,
    sender: Sender,
}

impl<T> State<T> {
    pub fn scope(&mut self) -> &Arc<CallScope> {
        self.capabilities.scope()
    }

    /// Adds to what the guest has printed on stderr.
    pub fn print_to_stderr(&mut self, text: &str) -> Result<(), Fault> {
        self.capabilities.wasi().0.stderr.push(text.as_bytes())
    }
}

impl Capabilities {
    pub(super) fn new(scope: Arc<CallScope>, memory: Reservation) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(scope.limits().max_handles.0);
        Self { scope, is_used: false, command_line: None, process: None, memory, table, wasi: None }
    }

    /// Every capability starts here, which is how [`Self::is_used`] stays true.
    pub(super) fn scope(&mut self) -> &Arc<CallScope> {
        self.is_used = true;
        &self.scope
    }

    pub(super) fn wasi(&mut self) -> (&mut Wasi, &mut ResourceTable) {
        self.is_used = true;
        let wasi = self.wasi.get_or_insert_with(|| Wasi::new(&self.scope, self.command_line.take()));
        (wasi, &mut self.table)
    }

    /// Puts what the guest has printed on record, and stops the requests that it has left running.
    pub(super) fn end_call(&mut self) {
        if let Some(wasi) = &mut self.wasi {
            self.scope.access.keep_printed(wasi.stdout.tail(), wasi.stderr.tail());
            wasi.sender.stop();
        }
    }

    /// The guest's streams stay open from an earlier call, and count against this one from now on.
    pub(super) fn begin_call(&mut self, scope: &Arc<CallScope>) {
        self.scope = scope.clone();
        if let Some(wasi) = &mut self.wasi {
            wasi.stdout.restart(scope);
            wasi.stderr.restart(scope);
            wasi.files.restart(scope);
            wasi.sender = Sender::new(scope.clone());
        }
    }

    pub(super) fn deny(&mut self, request: impl Into<String>, remedy: Remedy) {
        self.scope().access.deny(request, remedy);
    }
}

impl Wasi {
    fn new(scope: &Arc<CallScope>, command_line: Option<CommandLine>) -> Box<Self> {
        let settings = &scope.policy.settings;
        let mut context = WasiCtx::builder();
        let (stdout, stderr, mounts) = match command_line {
            Some(CommandLine { args, stdin, mounts }) => {
                context.args(&args).stdin(MemoryInputPipe::new(stdin));
                settings.command.workdir.as_ref().map(|workdir| context.initial_cwd(&workdir.guest));
                (Capture::for_result(scope, usize::MAX), Capture::for_result(scope, MAX_STDERR), mounts)
            }
            None => (Capture::for_log(scope), Capture::for_log(scope), Mount::all_granted(settings)),
        };
        context.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MAX_RANDOM);
        for (name, value) in settings.variables() {
            context.env(name, value);
        }
        let mut http_context = WasiHttpCtx::new();
        http_context.set_field_size_limit(MAX_HEADERS);
        Box::new(Self {
            context: context.build(),
            stdout,
            stderr,
            files: FileQuota::new(scope.clone()),
            mounts,
            http_context,
            sender: Sender::new(scope.clone()),
        })
    }
}

impl<T: Send> WasiView for State<T> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (wasi, table) = self.capabilities.wasi();
        WasiCtxView { ctx: &mut wasi.context, table }
    }
}

impl<T: Send> WasiHttpView for State<T> {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let (wasi, table) = self.capabilities.wasi();
        WasiHttpCtxView { ctx: &mut wasi.http_context, hooks: &mut wasi.sender, table }
    }
}
