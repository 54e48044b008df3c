//! `toolcell:mcp/calls`.

use super::imports::McpImports;
use crate::guest::OtherTools;
use crate::sandbox::broker::{BrokerAnswer, BrokerRequest, ToolAnswer, ToolRequest};
use crate::sandbox::{CallScope, Remedy, State};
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
    let others = store.data().imports.others.clone();
    let answer = match &scope.broker {
        Some(host) => match host.ask(BrokerRequest::Tools(request)).await {
            Some(BrokerAnswer::Tools(answer)) => answer,
            _ => wasmtime::bail!("the host gave no answer"),
        },
        None => serve_tool_request(&scope, others.as_deref(), request).await,
    };
    Ok((answer.map_err(|(kind, message)| CallError { kind, message }),))
}

/// A call has `others` if its component is granted any.
pub async fn serve_tool_request(
    scope: &CallScope,
    others: Option<&dyn OtherTools>,
    request: ToolRequest,
) -> ToolAnswer {
    match (others, request) {
        (Some(others), request) => others.serve(request).await,
        (None, ToolRequest::List) => Ok("[]".into()),
        (None, ToolRequest::Call { .. }) => {
            scope.access.deny("calling another tool", Remedy::grant(r#"calls = ["component/tool"]"#));
            Err(("not-found".into(), "calling other tools is not granted".into()))
        }
    }
}
