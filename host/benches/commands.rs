//! A WASI command through the core, beside a fresh run on Wasmtime's own preview 1 code.

use crate::echo;
use crate::in_process::{Core, repeat};
use crate::report::{at_most, in_turns};
use crate::server::Tools;
use serde_json::json;

use wasmtime::{Engine, InstancePre, Linker, Module, Store};
use wasmtime_wasi::WasiCtx;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};

const LINES: u64 = 10_000;

struct Bare(InstancePre<WasiP1Ctx>);

impl Bare {
    fn new(engine: &Engine, guest: &str) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p1::add_to_linker_async(&mut linker, |wasi| wasi)?;
        linker.instantiate_pre(&Module::from_binary(engine, &std::fs::read(crate::guest(guest))?)?).map(Self)
    }

    async fn run(&self, args: &[&str], stdin: &str) -> bytes::Bytes {
        let stdout = MemoryOutputPipe::new(usize::MAX);
        let mut wasi = WasiCtx::builder();
        wasi.arg("bare").args(args).stdin(MemoryInputPipe::new(stdin.to_owned())).stdout(stdout.clone());
        let mut store = Store::new(self.0.module().engine(), wasi.build_p1());
        store.set_epoch_deadline(1);
        let instance = self.0.instantiate_async(&mut store).await.unwrap();
        let ended = instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap().call_async(&mut store, ()).await;
        assert!(ended.err().is_none_or(|error| matches!(error.downcast_ref(), Some(wasmtime_wasi::I32Exit(0)))));
        stdout.contents()
    }
}

pub(crate) fn commands() {
    println!("\na command in this process, with a fresh instance and its teardown (mean µs)");
    let lines: String = (0..LINES).map(|number| format!("line {:05}\n", number * 7919 % LINES)).collect();
    let jobs = [
        ("prints a word", &["echo", "hello"][..], "", "[hello]"),
        ("sorts 10,000 lines", &["sort"], &lines, "line 09999"),
    ];
    for (language, guest) in [("Go", "gopher"), ("C", "shell")] {
        let tools = Tools::with_echo(guest, "");
        let core = Core::start(&tools);
        let engines = [toolcell_cell::engine(Default::default(), 1).unwrap(), Engine::default()];
        let [same, stock] = engines.map(|engine| Bare::new(&engine, guest).unwrap());
        for (job, args, stdin, expected) in jobs {
            let request = echo::call(1, "echo", &json!({ "args": args, "stdin": stdin }).to_string());
            let turns = in_turns(&mut [None, Some(&same), Some(&stock)], |bare| match bare {
                None => core.runtime.block_on(repeat(async || echo::expect(&core.answer(&request).await, expected))),
                Some(bare) => {
                    core.runtime.block_on(repeat(async || echo::expect(&bare.run(args, stdin).await, expected)))
                }
            });
            let [ours, same, stock] = [0, 1, 2].map(|index| 1e6 / turns[index].rate);
            at_most(
                &format!("{language} {job}: core {ours:.0}, Wasmtime on our settings {same:.0}"),
                ours / same,
                1.15,
            );
            at_most(&format!("{language} {job}: core {ours:.0}, Wasmtime's defaults {stock:.0}"), ours / stock, 1.15);
        }
    }
}
