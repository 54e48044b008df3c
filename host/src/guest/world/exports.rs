//! Calls the functions that such a guest exports.

use super::bindings::{Reference, completion, tools};
use super::reader::Reader;
use super::size::HeapSize;
use crate::guest::instance::{ActiveCell, Store, export};
use crate::guest::standby::Linked;
use crate::guest::{GuestCall, GuestError, RoundOutcome, Tool};
use crate::runtime::lane;
use crate::sandbox::Fault;
use anyhow::{Result, ensure};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, Instance, Lift, Lower, TypedFunc};
use wasmtime::error::Context;

const MISSING: &str = "an export is missing";

type Pairs<'a> = &'a [(String, String)];
type Found<P, R> = wasmtime::Result<TypedFunc<P, (R,)>>;
type CallTool<'a> = TypedFunc<(&'a str, &'a str), (tools::ToolOutcome,)>;

/// Every interface is optional, so the generated world type, which wants all four, is of no use.
pub struct Guest {
    pub(super) linked: Arc<Linked>,
    pub(super) list_tools: Option<ComponentExportIndex>,
    pub(super) list_resources: Option<ComponentExportIndex>,
    pub(super) list_prompts: Option<ComponentExportIndex>,
    pub(super) describe: Option<ComponentExportIndex>,
    list_matching: Option<ComponentExportIndex>,
    call_tool: Option<ComponentExportIndex>,
    read_resource: Option<ComponentExportIndex>,
    get_prompt: Option<ComponentExportIndex>,
    complete: Option<ComponentExportIndex>,
    /// Whether `call_tool` has been found to have its type.
    is_call_tool_checked: AtomicBool,
}

impl Guest {
    /// Returns `None` for a component of another kind.
    pub(in crate::guest) fn of(component: &Component, linked: &Arc<Linked>) -> Result<Option<Self>> {
        let find = |interface, function| export(component, Some(&format!("toolcell:mcp/{interface}@1.0.0")), function);
        let guest = Self {
            linked: linked.clone(),
            list_tools: find("tools", "list-tools"),
            call_tool: find("tools", "call-tool"),
            list_resources: find("resources", "list-resources"),
            read_resource: find("resources", "read-resource"),
            list_prompts: find("prompts", "list-prompts"),
            get_prompt: find("prompts", "get-prompt"),
            complete: find("completion", "complete"),
            describe: find("about", "describe"),
            list_matching: find("resource-lists", "list-matching"),
            is_call_tool_checked: AtomicBool::new(false),
        };
        if guest.list_tools.or(guest.list_resources).or(guest.list_prompts).is_some() {
            return Ok(Some(guest));
        }
        let ty = component.component_type();
        let is_meant_for_us = ty.exports(component.engine()).any(|(name, item)| {
            name.starts_with("toolcell:mcp/") && matches!(item.ty, ComponentItem::ComponentInstance(_))
        });
        ensure!(!is_meant_for_us, "it exports a version of toolcell:mcp that is not 1.x; upgrade toolcell");
        Ok(None)
    }

    pub(in crate::guest) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        tool: &Tool,
        json: &str,
    ) -> Result<RoundOutcome, GuestError> {
        let arguments = tool.check_arguments(call, json).await?;
        let find = |store: &mut Store, instance| self.find_call_tool(store, instance);
        let (returned, reader) = self.run(call, find, (tool.name(), &*arguments.json)).await?;
        let outcome = reader.tool(returned)?;
        tool.check_outcome(call, &outcome).await?;
        Ok(outcome)
    }

    pub(in crate::guest) async fn read_resource(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        uri: &str,
        variables: Pairs<'_>,
    ) -> Result<RoundOutcome, Fault> {
        let (returned, reader) = self.run(call, typed(self.read_resource), (name, uri, variables)).await?;
        reader.resource(returned)
    }

    pub(in crate::guest) async fn list_matching(
        &self,
        call: &GuestCall<'_>,
        name: &str,
    ) -> Result<RoundOutcome, Fault> {
        let (returned, reader) = self.run(call, typed(self.list_matching), (name,)).await?;
        reader.resource_list(returned)
    }

    pub(in crate::guest) async fn get_prompt(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        arguments: Pairs<'_>,
    ) -> Result<RoundOutcome, Fault> {
        let (returned, reader) = self.run(call, typed(self.get_prompt), (name, arguments)).await?;
        reader.prompt(returned)
    }

    pub(in crate::guest) async fn complete(
        &self,
        call: &GuestCall<'_>,
        target: &Reference,
        argument: &str,
        typed_so_far: &str,
        others: Pairs<'_>,
    ) -> Result<RoundOutcome, Fault> {
        if self.complete.is_none() {
            let none = completion::Suggestions { values: Vec::new(), total: None, has_more: false };
            return Reader::new(call.scope, 0)?.suggestions(Ok(none));
        }
        let (returned, reader) = self.run(call, typed(self.complete), (target, argument, typed_so_far, others)).await?;
        reader.suggestions(returned)
    }

    /// Calls one export in a fresh instance, and pays for the copy of what it returns.
    async fn run<'a, P, R>(
        &self,
        call: &GuestCall<'a>,
        find: impl FnOnce(&mut Store, Instance) -> Found<P, R>,
        params: P,
    ) -> Result<(R, Reader<'a>), Fault>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: HeapSize + Lift + Send + Sync + 'static,
    {
        let mut active = ActiveCell::open(&self.linked, call)?;
        let run = async {
            let (store, instance) = active.instantiate().await?;
            find(store, instance)?.call_async(store, params).await
        };
        let returned = run.await;
        let (returned,) = active.finish(returned)?;
        let size = returned.heap_size();
        let reader = Reader::new(call.scope, size)?;
        lane::before_work_on(size).await;
        Ok((returned, reader))
    }

    /// Its type is large, and comparing that name by name would be a thirtieth of a small call.
    #[expect(unsafe_code, reason = "Wasmtime has no other way to keep a type check from instance to instance")]
    fn find_call_tool<'a>(&self, store: &mut Store, instance: Instance) -> wasmtime::Result<CallTool<'a>> {
        let function = self.call_tool.and_then(|export| instance.get_func(&mut *store, export)).context(MISSING)?;
        if self.is_call_tool_checked.load(Relaxed) {
            // SAFETY: an export index fits one component only, and this one has passed the check below in another
            // instance of it. Only the types of resources differ between instances, and `CallTool` has none.
            return Ok(unsafe { CallTool::new_unchecked(function) });
        }
        function.typed(store).inspect(|_| self.is_call_tool_checked.store(true, Relaxed))
    }
}

fn typed<P, R>(export: Option<ComponentExportIndex>) -> impl FnOnce(&mut Store, Instance) -> Found<P, R>
where
    P: ComponentNamedList + Lower,
    R: Lift,
{
    move |store, instance| instance.get_typed_func(store, export.context(MISSING)?)
}
