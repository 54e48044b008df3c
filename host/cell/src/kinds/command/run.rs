//! Runs a command in a fresh cell, with a scratch folder of its own.

use super::invocation::Invocation;
use super::result::{self, Ended};
use super::scratch::{Scratch, scratch_failure};
use super::{generic, typed};
use crate::instance::{ActiveCell, GuestCall, Linked, LinkedModule, export};
use crate::sandbox::{AmbiguousName, CommandLine};
use std::sync::Arc;
use toolcell_core::{Fault, FaultKind, GuestError, Reservation, Returned, parse_arguments};
use wasmtime::component::{Component, ComponentExportIndex};
use wasmtime_wasi::I32Exit;

pub(crate) struct Guest {
    entry: Entry,
    /// As a server it gets a standard input that never makes it wait.
    pub(in crate::kinds) polls_stdin: bool,
}

/// Where the command starts.
enum Entry {
    Component(Arc<Linked>, ComponentExportIndex),
    Module(LinkedModule),
}

impl Guest {
    pub(in crate::kinds) fn of(component: &Component, linked: &Arc<Linked>) -> Option<Self> {
        // A program for 0.3 that was built for `wasm32-wasip2` has the older entry too, which leads to an empty `main`.
        let entry = |interface| export(component, Some(interface), "run");
        let run = ["wasi:cli/run@0.3.0", "wasi:cli/run@0.2.0"].into_iter().find_map(entry)?;
        Some(Self { entry: Entry::Component(linked.clone(), run), polls_stdin: false })
    }

    pub(in crate::kinds) fn of_module(linked: LinkedModule, polls_stdin: bool) -> Self {
        Self { entry: Entry::Module(linked), polls_stdin }
    }

    pub(in crate::kinds) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        json: &str,
    ) -> Result<Returned, GuestError> {
        let (mut invocation, _memory) = read_arguments(call, name, json).await?;
        invocation.check(call.scope.limits()).map_err(GuestError::BadArguments)?;
        let inputs = invocation.files.iter().map(|(path, _)| path.as_str().to_owned()).collect();
        let scratch = Scratch(call.host());
        scratch.fill(&mut invocation).await.map_err(scratch_failure)?;
        let Invocation { mut args, stdin, collect, .. } = invocation;
        args.insert(0, call.scope.policy.name.to_string());
        let ended = self.run(call, CommandLine { args, stdin, server: None }).await?;
        let result = result::of(ended, &collect, &inputs, &scratch, call.scope).await;
        result.map(Returned::Tool).map_err(scratch_failure)
    }

    fn open<'a>(&'a self, call: &GuestCall<'a>, line: CommandLine) -> Result<ActiveCell<'a>, Fault> {
        let mut active;
        match &self.entry {
            Entry::Component(linked, _) => {
                active = ActiveCell::open(linked, call)?;
                active.cell().set_command_line(line);
            }
            Entry::Module(_) => {
                active = ActiveCell::for_module(call)?;
                active.cell().set_module_command_line(line);
            }
        }
        Ok(active)
    }

    /// Runs it as a server, for which any end is a fault. Its owner keeps the clock going while it polls this.
    pub(in crate::kinds) async fn run_server(&self, call: &GuestCall<'_>, line: CommandLine) -> Fault {
        let running = async {
            let mut active = self.open(call, line)?;
            active.stop_keeping_time();
            let status = self.start(&mut active).await;
            active.finish(status)
        };
        running.await.map_or_else(
            |fault| fault,
            |status| Fault::new(FaultKind::Exit, format_args!("exited with status {status}")),
        )
    }

    async fn run(&self, call: &GuestCall<'_>, line: CommandLine) -> Result<Ended, GuestError> {
        let mut active = self.open(call, line)?;
        let status = self.start(&mut active).await;
        if let Some(AmbiguousName(why)) = status.as_ref().err().and_then(wasmtime::Error::downcast_ref) {
            return Err(GuestError::BadArguments(why.clone()));
        }
        let (stdout, stderr) = (active.cell().take_stdout(), active.cell().stderr());
        let may_have_written = active.cell().has_asked_server();
        Ok(Ended { status: active.finish(status)?, stdout, stderr, may_have_written })
    }

    /// Gives the exit status. For a program, `exit` is an ordinary way to end.
    async fn start(&self, active: &mut ActiveCell<'_>) -> wasmtime::Result<i32> {
        self.enter(active).await.or_else(|error| error.downcast_ref::<I32Exit>().map(|exit| exit.0).ok_or(error))
    }

    async fn enter(&self, active: &mut ActiveCell<'_>) -> wasmtime::Result<i32> {
        match &self.entry {
            Entry::Component(_, run) => {
                let (store, instance) = active.instantiate().await?;
                let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, run)?;
                Ok(run.call_async(store, ()).await?.0.is_err().into())
            }
            Entry::Module(linked) => {
                let (store, instance) = active.instantiate_module(linked).await?;
                instance.get_typed_func::<(), ()>(&mut *store, "_start")?.call_async(store, ()).await.map(|()| 0)
            }
        }
    }
}

async fn read_arguments(call: &GuestCall<'_>, name: &str, json: &str) -> Result<(Invocation, Reservation), GuestError> {
    let (arguments, mut memory) = parse_arguments(call.scope, json).await?;
    let mut refusal = None;
    let mut pay = |bytes| memory.grow(bytes).map_err(|fault| refusal = Some(fault)).is_ok();
    let invocation = match call.scope.policy.settings.command.tools.get(name) {
        Some(command) => typed::invocation(command, &arguments, &mut pay),
        None => generic::invocation(arguments),
    };
    refusal.map_or(Ok(()), Err)?;
    Ok((invocation.map_err(GuestError::BadArguments)?, memory))
}
