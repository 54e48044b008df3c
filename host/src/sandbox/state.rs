//! The host's side of one instance.

use super::files::FileQuota;
use super::http::Sender;
use super::output::Capture;
use super::{CallScope, Remedy, Reservation};
use std::sync::Arc;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// Random bytes are made on the executor's thread, so one request for them must be short.
const MAX_RANDOM: u64 = 1 << 20;
/// Each of a call's handles can be a header map of this size.
const MAX_HEADERS: usize = 32 * 1024;

/// The data of a store. `T` serves the imports that the layer above adds.
pub struct State<T> {
    pub imports: T,
    pub(super) capabilities: Capabilities,
}

/// How a WASI command is started. Its stdout is its result, and not only something to log.
pub struct CommandLine {
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
}

/// Implements the interfaces of each capability.
pub(super) struct Capabilities {
    scope: Arc<CallScope>,
    /// Whether the guest has called any capability.
    pub(super) is_used: bool,
    pub(super) command_line: Option<CommandLine>,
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
    http_context: WasiHttpCtx,
    sender: Sender,
}

impl Capabilities {
    pub(super) fn new(scope: Arc<CallScope>, memory: Reservation) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(scope.limits().max_handles.0);
        Self { scope, is_used: false, command_line: None, memory, table, wasi: None }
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

    pub(super) fn deny(&mut self, request: impl Into<String>, remedy: Remedy) {
        self.scope().access.deny(request, remedy);
    }
}

impl Wasi {
    fn new(scope: &Arc<CallScope>, command_line: Option<CommandLine>) -> Box<Self> {
        let stdout = if command_line.is_some() { Capture::whole(scope) } else { Capture::tail_only(scope) };
        let stderr = Capture::tail_only(scope);
        let mut context = WasiCtx::builder();
        context.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MAX_RANDOM);
        if let Some(CommandLine { args, stdin }) = command_line {
            context.args(&args).stdin(MemoryInputPipe::new(stdin));
        }
        for (name, value) in &scope.policy.settings.env {
            context.env(name, value.expose());
        }
        let mut http_context = WasiHttpCtx::new();
        http_context.set_field_size_limit(MAX_HEADERS);
        Box::new(Self {
            context: context.build(),
            stdout,
            stderr,
            files: FileQuota::new(scope.clone()),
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
