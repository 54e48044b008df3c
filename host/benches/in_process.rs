//! A whole `tools/call` through the core, beside Wasmtime alone on the same engine settings.

use crate::echo;
use crate::report::{TURN, Turn, at_most, in_turns};
use crate::server::Tools;
use bindings::exports::toolcell::mcp::tools::ToolOutcome;
use bindings::toolcell::mcp::types::Content;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use toolcell_server::config::{Config, Inputs};
use toolcell_server::{Caller, Server};
use wasmtime::Store;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

mod bindings {
    wasmtime::component::bindgen!({ path: "../wit", world: "tool-server", exports: { default: async } });
}

#[derive(Default)]
struct State {
    wasi: Option<WasiCtx>,
    table: ResourceTable,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: self.wasi.get_or_insert_with(|| WasiCtx::builder().build()), table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        unreachable!("an echo makes no request")
    }
}

struct Bare {
    pre: InstancePre<State>,
    export: ComponentExportIndex,
}

impl Bare {
    fn new(guest: &str) -> wasmtime::Result<Self> {
        let engine = toolcell_cell::engine(Default::default(), 1).unwrap();
        let component = Component::from_binary(&engine, &std::fs::read(crate::guest(guest))?)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        let call = ["progress", "log", "answer", "state", "can-ask", "meta", "panic"];
        for (interface, functions) in [("call", &call[..]), ("changes", &["list-changed", "resource-updated"])] {
            let mut instance = linker.instance(&format!("toolcell:mcp/{interface}@1.1.0"))?;
            for function in functions {
                instance.func_new(function, |_, _, _, _| unreachable!("an echo does not call the host"))?;
            }
        }
        let tools = component.get_export_index(None, "toolcell:mcp/tools@1.1.0");
        let export = component.get_export_index(tools.as_ref(), "call-tool").unwrap();
        Ok(Self { pre: linker.instantiate_pre(&component)?, export })
    }

    async fn echo(&self) -> wasmtime::Result<String> {
        let mut store = Store::new(self.pre.engine(), State::default());
        store.set_epoch_deadline(1);
        let instance = self.pre.instantiate_async(&mut store).await?;
        let call = instance.get_typed_func::<_, (ToolOutcome,)>(&mut store, self.export)?;
        let ToolOutcome::Complete(mut result) = call.call_async(&mut store, ("echo", r#"{"text":"hello 1"}"#)).await?.0
        else {
            wasmtime::bail!("no result")
        };
        let Content::Text(text) = result.content.remove(0) else { wasmtime::bail!("no text") };
        Ok(text)
    }
}

/// The server with no transport, on one thread.
pub(crate) struct Core {
    server: Server,
    pub(crate) runtime: Runtime,
}

impl Core {
    pub(crate) fn start(tools: &Tools) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        // In this process the record of calls would be the user's own.
        let (file, config) = (tools.path("core.toml"), std::fs::read_to_string(tools.path("toolcell.toml")).unwrap());
        std::fs::write(&file, format!("record = false\n{config}")).unwrap();
        let inputs = Inputs { file: Some(file), tools: vec![tools.path("")], ..Inputs::default() };
        let server = runtime.block_on(async { Server::from_config(Config::load(inputs)?) }).unwrap();
        Self { server, runtime }
    }

    pub(crate) async fn answer(&self, request: &str) -> Vec<u8> {
        self.server.answer(&Caller::default(), request.into()).await.unwrap()
    }
}

pub(crate) async fn repeat(call: impl AsyncFn()) -> Turn {
    let (start, mut latencies) = (Instant::now(), Vec::new());
    while start.elapsed() < TURN {
        let begun = Instant::now();
        call().await;
        latencies.push(begun.elapsed());
    }
    Turn::of(&latencies, start.elapsed(), Duration::ZERO)
}

pub(crate) fn core() {
    println!("\nan echo in this process, with a fresh instance and its teardown (mean µs)");
    for (name, guest, target) in [("Rust SDK", "echo", 2.0), ("JavaScript", "words", 1.5), ("Python", "stats", 1.5)] {
        let (tools, bare, request) = (Tools::with_echo(guest, ""), Bare::new(guest).unwrap(), echo::small(1));
        let core = Core::start(&tools);
        let runtime = &core.runtime;
        let through_core = async || assert_eq!(echo::check(&core.answer(&request).await), 1);
        let turns = in_turns(&mut [true, false], |is_ours| match is_ours {
            true => runtime.block_on(repeat(through_core)),
            false => runtime.block_on(repeat(async || assert_eq!(bare.echo().await.unwrap(), "hello 1"))),
        });
        let [ours, theirs] = [0, 1].map(|index| 1e6 / turns[index].rate);
        at_most(&format!("{name}: core {ours:.1}, bare Wasmtime {theirs:.1}"), ours / theirs, target);
    }
}
