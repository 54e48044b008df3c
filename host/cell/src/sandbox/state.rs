//! The host's side of one instance.

use super::http_relay::HttpRelay;
use super::limiter::Limiter;
use super::output::Capture;
use super::{CommandLine, ExtismState, HostPort, Preopen, Process};
use std::sync::Arc;
use toolcell_core::services::files::{Mode, Status, Subject};
use toolcell_core::{Answers, CallScope, Remedy, Reservation};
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

/// The data of a store. It implements every interface that a guest can import.
pub(crate) struct CellState {
    scope: Arc<CallScope>,
    pub(super) host: HostPort,
    pub(super) answers: Option<Arc<Answers>>,
    /// Whether the instance has served an earlier call.
    pub(super) is_resumed: bool,
    /// Whether the guest has called any import. Each accessor below sets it.
    pub(super) is_used: bool,
    /// Whether the guest has asked the server for anything.
    pub(super) has_used_host: bool,
    /// A command has one until it first uses WASI.
    pub(super) command_line: Option<CommandLine>,
    /// Only a core module has one.
    pub(crate) process: Option<Box<Process>>,
    /// Only an Extism plug-in has one.
    pub(crate) extism: Option<Box<ExtismState>>,
    /// Pays for the guest's memories and tables.
    pub(super) memory: Limiter,
    pub(crate) table: ResourceTable,
    pub(crate) posix: Posix,
    /// This is made on first use, since most calls never touch WASI.
    pub(super) wasi: Option<Box<Wasi>>,
}

/// What `toolcell:posix` and `wasi:filesystem` tell each other.
#[derive(Default)]
pub(crate) struct Posix {
    /// What the guest has last asked the status of, with the answer.
    pub(crate) chosen: Option<(Subject, Status)>,
    /// The modes for what it creates.
    pub(crate) file_mode: Option<Mode>,
    pub(crate) folder_mode: Option<Mode>,
}

pub(crate) struct Wasi {
    context: WasiCtx,
    pub(crate) stdout: Capture,
    pub(crate) stderr: Capture,
    is_command: bool,
    http_context: WasiHttpCtx,
    http_relay: HttpRelay,
}

impl CellState {
    pub(super) fn new(scope: Arc<CallScope>, memory: Reservation) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(scope.limits().max_handles.0);
        Self {
            scope,
            host: HostPort::default(),
            answers: None,
            is_resumed: false,
            is_used: false,
            has_used_host: false,
            command_line: None,
            process: None,
            extism: None,
            memory: Limiter(memory),
            table,
            posix: Posix::default(),
            wasi: None,
        }
    }

    pub(crate) fn scope(&mut self) -> &Arc<CallScope> {
        self.is_used = true;
        &self.scope
    }

    pub(crate) fn host(&mut self) -> &HostPort {
        (self.is_used, self.has_used_host) = (true, true);
        &self.host
    }

    pub(crate) fn answers(&mut self) -> Option<&Answers> {
        self.is_used = true;
        self.answers.as_deref()
    }

    pub(crate) fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    pub(crate) fn wasi(&mut self) -> (&mut Wasi, &mut ResourceTable) {
        self.is_used = true;
        let wasi = self.wasi.get_or_insert_with(|| Wasi::new(&self.scope, &self.host, self.command_line.take()));
        (wasi, &mut self.table)
    }

    pub(crate) fn preopens(&mut self) -> Vec<Preopen> {
        let all = if self.wasi().0.is_command { Preopen::all_for_command } else { Preopen::all_for_component };
        all(&self.scope.policy.settings)
    }

    pub(crate) fn deny(&mut self, request: impl Into<String>, remedy: Remedy) {
        self.scope().usage.deny(request, remedy);
    }

    /// Puts what the guest has printed on record, and cuts the guest off from the server.
    pub(super) fn end_call(&mut self) {
        self.host.connect(None);
        self.answers = None;
        self.extism.iter_mut().for_each(|extism| extism.memory = None);
        self.memory.0.shrink(usize::MAX);
        if let Some(wasi) = &mut self.wasi {
            self.scope.usage.keep_printed(wasi.stdout.tail(), wasi.stderr.tail());
            wasi.http_relay = HttpRelay::default();
        }
    }

    /// The guest's streams stay open from an earlier call, and count against this one from now on.
    pub(super) fn resume(&mut self, scope: &Arc<CallScope>, memory: Reservation) {
        (self.scope, self.memory, self.is_resumed) = (scope.clone(), Limiter(memory), true);
        if let Some(wasi) = &mut self.wasi {
            wasi.stdout.restart(scope);
            wasi.stderr.restart(scope);
            wasi.http_relay = HttpRelay::new(&self.host);
        }
    }
}

impl Wasi {
    fn new(scope: &Arc<CallScope>, host: &HostPort, command_line: Option<CommandLine>) -> Box<Self> {
        let settings = &scope.policy.settings;
        let mut context = WasiCtx::builder();
        let is_command =
            command_line.as_ref().is_some_and(|line| line.server.as_ref().is_none_or(|it| !it.resolves_paths_itself));
        if let Some(line) = &command_line {
            context.args(&line.args);
            settings.command.workdir.as_ref().map(|workdir| context.initial_cwd(workdir));
        }
        let (stdout, stderr) = match command_line {
            Some(CommandLine { server: Some(streams), .. }) => {
                context.stdin(streams.pipes.clone());
                (Capture::into_pipes(scope, streams.pipes), streams.stderr)
            }
            Some(CommandLine { stdin, .. }) => {
                context.stdin(MemoryInputPipe::new(stdin));
                (Capture::for_result(scope, usize::MAX), Capture::for_result(scope, MAX_STDERR))
            }
            None => (Capture::for_log(scope), Capture::for_log(scope)),
        };
        context.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MAX_RANDOM);
        for (name, value) in settings.variables() {
            context.env(name, value);
        }
        let mut http_context = WasiHttpCtx::new();
        http_context.set_field_size_limit(MAX_HEADERS);
        let http_relay = HttpRelay::new(host);
        Box::new(Self { context: context.build(), stdout, stderr, is_command, http_context, http_relay })
    }
}

impl WasiView for CellState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (wasi, table) = self.wasi();
        WasiCtxView { ctx: &mut wasi.context, table }
    }
}

impl WasiHttpView for CellState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let (wasi, table) = self.wasi();
        WasiHttpCtxView { ctx: &mut wasi.http_context, hooks: &mut wasi.http_relay, table }
    }
}
