//! `toolcell:mcp/calls`.

use super::imports::McpImports;
use crate::guest::serve_tool_request;
use crate::sandbox::State;
use crate::sandbox::broker::{BrokerAnswer, BrokerRequest, ToolRequest};
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};

#[derive(ComponentType, Lower)]
#[component(record)]
struct CallError {
    kind: String,
    message: String,
}

pub(in crate::guest) fn link(linker: &mut Linker<State<McpImports>>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolcell:mcp/calls@1.1.0")?;
    interface.func_wrap_async("list-tools", |store, ()| Box::new(ask(store, ToolRequest::List)))?;
    interface.func_wrap_async("call-tool", |store, (name, arguments)| {
        Box::new(ask(store, ToolRequest::Call { name, arguments }))
    })
}

async fn ask(
    mut store: StoreContextMut<'_, State<McpImports>>,
    request: ToolRequest,
) -> wasmtime::Result<(Result<String, CallError>,)> {
    let scope = store.data_mut().scope().clone();
    let nested_calls = store.data().imports.nested_calls.clone();
    let answer = match &scope.broker {
        Some(host) => match host.ask(BrokerRequest::Tools(request)).await {
            Some(BrokerAnswer::Tools(answer)) => answer,
            _ => wasmtime::bail!("the host gave no answer"),
        },
        None => serve_tool_request(&scope, nested_calls.as_deref(), request).await,
    };
    Ok((answer.map_err(|error| CallError { kind: error.kind.name().into(), message: error.message }),))
}
