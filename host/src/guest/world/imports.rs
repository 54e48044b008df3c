//! `toolcell:mcp/call` and `toolcell:mcp/changes`.

use super::bindings::{Level, Server, call, changes, types};
use crate::guest::{Answers, CallContext, NestedCalls};
use crate::sandbox::{Fault, FaultKind, State};
use std::sync::Arc;
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

/// What toolcell's own imports talk to. Outside a call they do nothing.
#[derive(Default)]
pub(in crate::guest) struct McpImports {
    context: Option<Arc<dyn CallContext>>,
    answers: Option<Arc<Answers>>,
    pub(super) nested_calls: Option<Arc<dyn NestedCalls>>,
    /// Whether the instance has served an earlier call.
    pub(super) is_resumed: bool,
    /// Whether the guest has called any of them.
    pub(in crate::guest) is_used: bool,
}

impl McpImports {
    pub(in crate::guest) fn new(
        context: Option<Arc<dyn CallContext>>,
        answers: Option<Arc<Answers>>,
        nested_calls: Option<Arc<dyn NestedCalls>>,
        is_resumed: bool,
    ) -> Self {
        Self { context, answers, nested_calls, is_resumed, is_used: false }
    }

    pub(in crate::guest) fn tell(&self, notice: impl FnOnce(&dyn CallContext)) -> Result<()> {
        self.context.as_deref().map(notice);
        Ok(())
    }
}

pub(in crate::guest) fn link(linker: &mut Linker<State<McpImports>>) -> Result<()> {
    Server::add_to_linker::<_, HasSelf<_>>(linker, |state| {
        state.imports.is_used = true;
        &mut state.imports
    })
}

impl types::Host for McpImports {}

impl call::Host for McpImports {
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Result<()> {
        self.tell(|context| context.progress(done, total, message.as_deref()))
    }

    fn log(&mut self, level: Level, data: String) -> Result<()> {
        self.tell(|context| context.log(level, &data))
    }

    fn answer(&mut self, key: String) -> Result<Option<String>> {
        let answer = self.answers.as_ref().and_then(|answers| answers.by_key.get(&key));
        Ok(answer.map(|json| json.get().to_owned()))
    }

    fn state(&mut self) -> Result<Option<String>> {
        Ok(self.answers.as_ref().and_then(|answers| answers.state.clone()))
    }

    fn can_ask(&mut self, kind: String) -> Result<bool> {
        Ok(self.context.as_ref().is_some_and(|context| context.can_ask(&kind)))
    }

    fn meta(&mut self) -> Result<String> {
        Ok(self.context.as_ref().map_or_else(|| "{}".into(), |context| context.meta()))
    }

    fn panic(&mut self, message: String) -> Result<()> {
        let separator = if message.starts_with("at ") { "" } else { ":" };
        Err(Fault::new(FaultKind::Panic, format_args!("panicked{separator} {message}")).into())
    }
}

impl changes::Host for McpImports {
    fn list_changed(&mut self, feature: String) -> Result<()> {
        self.tell(|context| context.list_changed(&feature))
    }

    fn resource_updated(&mut self, uri: String) -> Result<()> {
        self.tell(|context| context.resource_updated(&uri))
    }
}
