//! The interfaces of `toolcell:mcp` that a guest imports. Outside a call they do nothing.

use super::bindings::{Server, call, changes, types};
use crate::sandbox::CellState;
use toolcell_core::services::client::{CanAsk, Level, Notice, RequestMeta};
use toolcell_core::services::tools::{ToolErrorKind, ToolRequest};
use toolcell_core::{Fault, FaultKind, text};
use wasmtime::component::{ComponentType, HasSelf, Linker, Lower};
use wasmtime::{Result, StoreContextMut};

#[derive(ComponentType, Lower)]
#[component(record)]
struct CallError {
    kind: String,
    message: String,
}

pub(in crate::kinds) fn link(linker: &mut Linker<CellState>) -> Result<()> {
    Server::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;

    let mut instance = linker.instance("toolcell:mcp/instance@1.1.0")?;
    instance.func_wrap("is-new", |store, ()| Ok((!store.data().is_resumed(),)))?;

    let mut caller = linker.instance("toolcell:mcp/caller@1.1.0")?;
    caller.func_wrap("name", |mut store, ()| Ok((store.data_mut().scope().caller.as_deref().map(String::from),)))?;
    caller.func_wrap("time-left", |mut store, ()| Ok((store.data_mut().scope().time_left().as_secs_f64(),)))?;

    let mut calls = linker.instance("toolcell:mcp/calls@1.1.0")?;
    calls.func_wrap_async("list-tools", |store, ()| Box::new(use_tools(store, ToolRequest::List)))?;
    calls.func_wrap_async("call-tool", |store, (name, arguments)| {
        Box::new(use_tools(store, ToolRequest::Call { name, arguments }))
    })
}

async fn use_tools(
    mut store: StoreContextMut<'_, CellState>,
    request: ToolRequest,
) -> Result<(Result<String, CallError>,)> {
    let outside_a_call = match request {
        ToolRequest::List => Ok("[]".into()),
        ToolRequest::Call { .. } => Err(ToolErrorKind::NotFound.with("calling other tools is not granted")),
    };
    let answer = store.data_mut().host().ask(request).await.unwrap_or(outside_a_call);
    Ok((answer.map_err(|error| CallError { kind: error.kind.name().into(), message: error.message }),))
}

impl types::Host for CellState {}

impl call::Host for CellState {
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Result<()> {
        self.host().notify(Notice::Progress { done, total, message });
        Ok(())
    }

    fn log(&mut self, level: call::Level, json: String) -> Result<()> {
        // The contract has MCP's levels, in the same order.
        let (level, _) = Level::NAMED[level as usize];
        self.host().notify(Notice::Log { level, json });
        Ok(())
    }

    fn answer(&mut self, key: String) -> Result<Option<String>> {
        Ok(self.answers().and_then(|answers| answers.by_key.get(&key)).map(|json| json.get().to_owned()))
    }

    fn state(&mut self) -> Result<Option<String>> {
        Ok(self.answers().and_then(|answers| answers.state.clone()))
    }

    async fn can_ask(&mut self, kind: String) -> Result<bool> {
        Ok(self.host().ask(CanAsk(text::name(&kind))).await.unwrap_or(false))
    }

    async fn meta(&mut self) -> Result<String> {
        Ok(self.host().ask(RequestMeta).await.unwrap_or_else(|| "{}".into()))
    }

    fn panic(&mut self, message: String) -> Result<()> {
        let separator = if message.starts_with("at ") { "" } else { ":" };
        Err(Fault::new(FaultKind::Panic, format_args!("panicked{separator} {message}")).into())
    }
}

impl changes::Host for CellState {
    fn list_changed(&mut self, feature: String) -> Result<()> {
        self.host().notify(Notice::ListChanged(feature));
        Ok(())
    }

    fn resource_updated(&mut self, uri: String) -> Result<()> {
        self.host().notify(Notice::ResourceUpdated(uri));
        Ok(())
    }
}
