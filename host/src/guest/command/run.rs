//! Runs a command in a fresh cell, with a scratch folder of its own.

use super::invocation::Invocation;
use super::result::{self, Ended};
use super::{generic, typed};
use crate::guest::instance::{ActiveCell, LinkedModule, export};
use crate::guest::standby::Linked;
use crate::guest::{Complete, GuestCall, GuestError, Tool};
use crate::sandbox::{CommandLine, Fault, Mount, Reservation, Scratch};
use std::sync::Arc;
use wasmtime::component::{Component, ComponentExportIndex};
use wasmtime_wasi::I32Exit;

pub struct Guest(Entry);

/// Where the command starts.
enum Entry {
    Component(Arc<Linked>, ComponentExportIndex),
    Module(LinkedModule),
}

impl Guest {
    pub(in crate::guest) fn of(component: &Component, linked: &Arc<Linked>) -> Option<Self> {
        Some(Self(Entry::Component(linked.clone(), export(component, Some("wasi:cli/run@0.2.0"), "run")?)))
    }

    pub(in crate::guest) fn of_module(linked: LinkedModule) -> Self {
        Self(Entry::Module(linked))
    }

    pub(in crate::guest) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        tool: &Tool,
        json: &str,
    ) -> Result<Complete, GuestError> {
        let (invocation, _memory) = read_arguments(call, tool, json).await?;
        invocation.check(call.scope.limits()).map_err(GuestError::BadArguments)?;
        let scratch = Arc::default();
        let collect = invocation.collect.clone();
        let inputs = invocation.files.iter().map(|(path, _)| path.as_str().to_owned()).collect();
        let result = match self.run(call, invocation, &scratch).await {
            Ok(ended) => result::of(ended, &collect, inputs, &scratch, call.scope).await,
            Err(fault) => Err(fault),
        };
        scratch.remove().await;
        Ok(result?)
    }

    async fn run(&self, call: &GuestCall<'_>, invocation: Invocation, scratch: &Arc<Scratch>) -> Result<Ended, Fault> {
        let Invocation { mut args, stdin, files, collect } = invocation;
        let policy = &call.scope.policy;
        args.insert(0, policy.name.to_string());
        let mut mounts = Mount::all_for_command(&policy.settings, scratch, !(files.is_empty() && collect.is_empty()));
        if let Entry::Module(_) = self.0 {
            mounts.extend(Mount::for_temporary_files(&policy.settings, scratch));
        }
        let line = CommandLine { args, stdin, mounts };
        let mut active;
        match &self.0 {
            Entry::Component(linked, _) => {
                active = ActiveCell::open(linked, call)?;
                active.cell().set_command_line(line);
            }
            Entry::Module(_) => {
                active = ActiveCell::for_module(call);
                active.cell().set_module_command_line(line);
            }
        }
        active.cell().put_files(scratch, files).await?;
        // For a command, `exit` is an ordinary way to end.
        let status = self.start(&mut active).await;
        let status = status.or_else(|error| error.downcast_ref::<I32Exit>().map(|exit| exit.0).ok_or(error));
        let (stdout, stderr) = (active.cell().take_stdout(), active.cell().stderr());
        Ok(Ended { status: active.finish(status)?, stdout, stderr })
    }

    async fn start(&self, active: &mut ActiveCell<'_>) -> wasmtime::Result<i32> {
        match &self.0 {
            Entry::Component(_, run) => {
                let (store, instance) = active.instantiate().await?;
                let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, run)?;
                Ok(run.call_async(store, ()).await?.0.is_err().into())
            }
            Entry::Module(linked) => {
                let store = active.cell().store();
                let instance = linked.instantiate_async(&mut *store).await?;
                instance.get_typed_func::<(), ()>(&mut *store, "_start")?.call_async(store, ()).await.map(|()| 0)
            }
        }
    }
}

async fn read_arguments(
    call: &GuestCall<'_>,
    tool: &Tool,
    json: &str,
) -> Result<(Invocation, Reservation), GuestError> {
    let checked = tool.check_arguments(call, json).await?;
    let (arguments, mut memory) = Tool::parse_arguments(call, &checked.json).await?;
    let mut refusal = None;
    let mut pay = |bytes| memory.grow(bytes).map_err(|fault| refusal = Some(fault)).is_ok();
    let invocation = match call.scope.policy.settings.command.tools.get(tool.name()) {
        Some(command) => typed::invocation(command, &arguments, &mut pay),
        None => generic::invocation(arguments),
    };
    refusal.map_or(Ok(()), Err)?;
    Ok((invocation.map_err(GuestError::BadArguments)?, memory))
}
