//! The host's side of one instance.

use super::output::Capture;
use super::trail::Trail;
use super::{Policy, Setup, files, http, memory};
use std::sync::Arc;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

/// Random bytes are made on the executor's thread.
const MAX_RANDOM: u64 = 1 << 20;
/// Each of a call's handles can be a header map of this size.
const MAX_HEADERS: usize = 32 * 1024;

/// `T` is for the imports that the layer above adds.
pub struct State<T> {
    pub above: T,
    pub(super) inner: Inner,
}

pub(super) struct Inner {
    pub(super) policy: Arc<Policy>,
    pub(super) setup: Setup,
    pub(super) memory: memory::Meter,
    pub(super) table: ResourceTable,
    /// Made on first use: most calls never touch WASI.
    pub(super) wasi: Option<Box<Wasi>>,
}

pub(super) struct Wasi {
    pub(super) context: WasiCtx,
    pub(super) stdout: Capture,
    pub(super) stderr: Capture,
    pub(super) trail: Trail,
    pub(super) files: files::Ledger,
    http_context: WasiHttpCtx,
    sender: http::Sender,
}

impl Inner {
    pub(super) fn new(policy: Arc<Policy>, setup: Setup) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(policy.limits().max_handles.0);
        Self { memory: memory::Meter::new(&policy), policy, setup, table, wasi: None }
    }

    /// The parts, borrowed apart.
    pub(super) fn parts(&mut self) -> (&mut Wasi, &mut ResourceTable, &mut memory::Meter, &Policy) {
        let wasi = self.wasi.get_or_insert_with(|| Wasi::new(&self.policy, &mut self.setup));
        (wasi, &mut self.table, &mut self.memory, &self.policy)
    }

    pub(super) fn trail(&mut self) -> &Trail {
        &self.parts().0.trail
    }
}

impl Wasi {
    fn new(policy: &Arc<Policy>, setup: &mut Setup) -> Box<Self> {
        let (stdout, stderr) = (Capture::new(policy.clone(), setup.keep_stdout), Capture::new(policy.clone(), false));
        let mut context = WasiCtx::builder();
        context.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MAX_RANDOM);
        context.args(&setup.args).stdin(MemoryInputPipe::new(std::mem::take(&mut setup.stdin)));
        for (name, value) in &policy.settings.env {
            context.env(name, value.expose());
        }
        let mut http_context = WasiHttpCtx::new();
        http_context.set_field_size_limit(MAX_HEADERS);
        let trail = Trail::default();
        let sender = http::Sender::new(policy.clone(), trail.clone());
        let files = files::Ledger::new(policy.limits());
        Box::new(Self { context: context.build(), stdout, stderr, trail, files, http_context, sender })
    }
}

impl<T: Send> WasiView for State<T> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (wasi, table, ..) = self.inner.parts();
        WasiCtxView { ctx: &mut wasi.context, table }
    }
}

impl<T: Send> WasiHttpView for State<T> {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let (wasi, table, ..) = self.inner.parts();
        WasiHttpCtxView { ctx: &mut wasi.http_context, hooks: &mut wasi.sender, table }
    }
}
