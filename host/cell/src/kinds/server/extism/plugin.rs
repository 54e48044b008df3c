//! Makes one of MCP's requests of a plug-in.

use super::dialect::{Dialect, mend_first};
use super::environment::HostFailure;
use crate::instance::{ActiveCell, GuestCall, LinkedModule, Store};
use crate::kinds::server::listing::{Transport, list_all};
use crate::kinds::server::message::Message;
use crate::kinds::server::nulls;
use crate::kinds::server::received::{Reply, returned};
use crate::sandbox::CommandLine;
use anyhow::Context;
use serde_json::json;
use toolcell_core::returned::Failure;
use toolcell_core::{Fault, GuestError, Input, List, Offered, Returned, lane, text};
use wasmtime::Instance;
use wasmtime_wasi::I32Exit;

const MAX_ERROR: usize = 16 * 1024;

pub(crate) struct Plugin {
    linked: LinkedModule,
    dialect: Dialect,
}

struct Client<'a>(&'a Plugin, &'a GuestCall<'a>);

impl Transport for Client<'_> {
    async fn ask(&self, message: Message) -> Result<Reply, Fault> {
        self.0.ask(self.1, message).await
    }
}

impl Plugin {
    pub(in crate::kinds) fn new(linked: LinkedModule) -> anyhow::Result<Self> {
        let dialect = Dialect::of(linked.module()).context(
            "it is an Extism plug-in with neither of hyper-mcp's interfaces; export `list_tools` and `call_tool`",
        )?;
        Ok(Self { linked, dialect })
    }

    pub(in crate::kinds) async fn describe(&self, call: &GuestCall<'_>) -> Offered {
        list_all(&Client(self, call), call.scope, &List::ALL).await
    }

    pub(in crate::kinds) async fn call(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        input: &Input,
    ) -> Result<Returned, GuestError> {
        let Some(message) = Message::for_call(name, input) else { return Ok(Returned::Failed(Failure::NotFound)) };
        Ok(returned(call.scope, input, self.ask(call, message).await?)?)
    }

    async fn ask(&self, call: &GuestCall<'_>, message: Message) -> Result<Reply, Fault> {
        let method = message.method;
        let function = self.dialect.function_for(method).filter(|name| self.linked.module().get_export(name).is_some());
        let mut active = ActiveCell::for_module(call)?;
        let outcome = self.enter(&mut active, function, self.dialect.input(message)).await;
        let output = match active.finish(outcome)? {
            Ok(output) => output,
            // A model can act on the reason why a tool has failed, so it gets that as a result.
            Err(why) if method == "tools/call" => {
                return Ok(Ok(json!({ "content": [{ "type": "text", "text": why }], "isError": true }).to_string()));
            }
            Err(why) => return Ok(Err(json!({ "code": -32603, "message": why }).to_string())),
        };
        lane::before_work_on(output.len()).await;
        let json = String::from_utf8(output).map_err(|_| Fault::invalid_result("it is no UTF-8"))?;
        if self.dialect == Dialect::Second {
            return Ok(Ok(json));
        }
        let (mut result, _memory) = nulls::parse(call.scope, &json)?;
        mend_first(&mut result);
        Ok(Ok(result.to_string()))
    }

    /// Gives the output, or the error that the plug-in has ended with. Such an error leaves a kept instance in place.
    async fn enter(
        &self,
        active: &mut ActiveCell<'_>,
        function: Option<&str>,
        input: String,
    ) -> wasmtime::Result<Result<Vec<u8>, String>> {
        let is_new = !active.cell().store().data().is_resumed();
        if is_new {
            active.cell().set_module_command_line(CommandLine::default());
        }
        let (store, instance) = active.instantiate_module(&self.linked).await?;
        if is_new {
            initialize(store, instance).await?;
        }
        let Some(function) = function else { return Ok(Err("the plug-in has no function for this request".into())) };
        let memory = store.data_mut().extism_memory();
        memory.input = memory.store(input.as_bytes())?;
        drop(input);
        let ended = match instance.get_typed_func::<(), i32>(&mut *store, function) {
            Ok(function) => function.call_async(&mut *store, ()).await,
            Err(_) => {
                instance.get_typed_func::<(), ()>(&mut *store, function)?.call_async(&mut *store, ()).await.map(|()| 0)
            }
        };
        let status = match ended {
            Ok(status) => status,
            Err(error) if matches!(error.downcast_ref(), Some(I32Exit(0))) => 0,
            Err(error) => return Ok(Err(error.downcast::<HostFailure>()?.0)),
        };
        let memory = store.data_mut().extism_memory();
        Ok(match memory.block(memory.error) {
            [] if status != 0 => Err(format!("the plug-in ended with status {status}")),
            [] => Ok(memory.output()?),
            error => Err(text::block(&String::from_utf8_lossy(&error[..error.len().min(MAX_ERROR)]))),
        })
    }
}

/// Runs the constructors of the plug-in's language, as Extism does. Haskell's runtime is started after those.
async fn initialize(store: &mut Store, instance: Instance) -> wasmtime::Result<()> {
    let constructors = ["_initialize", "__wasm_call_ctors"];
    if let Some(function) = constructors.into_iter().find_map(|name| instance.get_func(&mut *store, name)) {
        function.typed::<(), ()>(&*store)?.call_async(&mut *store, ()).await?;
    }
    if let Some(function) = instance.get_func(&mut *store, "hs_init") {
        function.typed::<(i32, i32), ()>(&*store)?.call_async(store, (0, 0)).await?;
    }
    Ok(())
}
