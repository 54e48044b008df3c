//! Guests that export the interfaces of `toolcell:mcp`.

mod imports;
mod listing;
mod reader;

pub use bindings::exports::toolcell::mcp::completion::Reference;
pub use bindings::toolcell::mcp::call::Level;
pub use imports::Port;
pub(super) use imports::link;
pub(super) use listing::describe;

use super::Outcome;
use super::program::{Cell, Entered, Store, export};
use crate::sandbox::Fault;
use anyhow::{Result, ensure};
use bindings::exports::toolcell::mcp::{completion, prompts, resources, tools};
use bindings::toolcell::mcp::types;
use reader::Reader;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, Instance, Lift, Lower, TypedFunc};
use wasmtime::error::Context;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "server",
        imports: { default: trappable },
        exports: { default: async },
    });
}

const MISSING: &str = "an export is missing";

type Pairs<'a> = &'a [(String, String)];
type Found<P, R> = wasmtime::Result<TypedFunc<P, (R,)>>;
type CallTool<'a> = TypedFunc<(&'a str, &'a str), (tools::ToolOutcome,)>;

/// Every interface is optional, so the generated world type, which wants all four, is of no use.
pub(super) struct Exports {
    list_tools: Option<ComponentExportIndex>,
    call_tool: Option<ComponentExportIndex>,
    list_resources: Option<ComponentExportIndex>,
    read_resource: Option<ComponentExportIndex>,
    list_prompts: Option<ComponentExportIndex>,
    get_prompt: Option<ComponentExportIndex>,
    complete: Option<ComponentExportIndex>,
    /// Whether `call_tool` has been found to have its type.
    is_call_tool_checked: AtomicBool,
}

impl Exports {
    pub(super) fn of(component: &Component) -> Result<Self> {
        let find = |interface, function| export(component, Some(&format!("toolcell:mcp/{interface}@1.0.0")), function);
        let exports = Self {
            list_tools: find("tools", "list-tools"),
            call_tool: find("tools", "call-tool"),
            list_resources: find("resources", "list-resources"),
            read_resource: find("resources", "read-resource"),
            list_prompts: find("prompts", "list-prompts"),
            get_prompt: find("prompts", "get-prompt"),
            complete: find("completion", "complete"),
            is_call_tool_checked: AtomicBool::new(false),
        };
        let ty = component.component_type();
        let mut all = ty.exports(component.engine());
        let is_meant_for_us = all.any(|(name, item)| {
            name.starts_with("toolcell:mcp/") && matches!(item.ty, ComponentItem::ComponentInstance(_))
        });
        ensure!(
            exports.is_any() || !is_meant_for_us,
            "it exports a version of toolcell:mcp that is not 1.x; upgrade toolcell"
        );
        Ok(exports)
    }

    pub(super) fn is_any(&self) -> bool {
        self.list_tools.or(self.list_resources).or(self.list_prompts).is_some()
    }

    /// Its type is large, and comparing that name by name would be a thirtieth of a small call.
    #[expect(unsafe_code, reason = "Wasmtime has no other way to keep a type check from instance to instance")]
    fn call_tool<'a>(&self, store: &mut Store, instance: Instance) -> wasmtime::Result<CallTool<'a>> {
        let function = self.call_tool.and_then(|export| instance.get_func(&mut *store, export)).context(MISSING)?;
        if self.is_call_tool_checked.load(Relaxed) {
            // SAFETY: an export index fits one component only, and this one has passed the check below in another
            // instance of it. Only the types of resources differ between instances, and `CallTool` has none.
            return Ok(unsafe { CallTool::new_unchecked(function) });
        }
        function.typed(store).inspect(|_| self.is_call_tool_checked.store(true, Relaxed))
    }
}

fn checked<P, R>(export: Option<ComponentExportIndex>) -> impl FnOnce(&mut Store, Instance) -> Found<P, R>
where
    P: ComponentNamedList + Lower,
    R: Lift,
{
    move |store, instance| instance.get_typed_func(store, export.context(MISSING)?)
}

/// Calls one export in a fresh instance.
async fn enter<P, R>(
    entered: Entered<'_>,
    find: impl FnOnce(&mut Store, Instance) -> Found<P, R>,
    params: P,
) -> Result<(R, Reader<'_>), Fault>
where
    P: ComponentNamedList + Lower + Send + Sync,
    R: Lift + Send + Sync + 'static,
{
    let Entered { mut cell, pre, policy } = entered;
    let store = cell.store();
    let work = async {
        let instance = pre.instantiate_async(&mut *store).await?;
        find(store, instance)?.call_async(store, params).await
    };
    let returned = Cell::in_time(policy, pin!(work)).await;
    Ok((cell.finish(returned)?.0, Reader::new(policy.limits())))
}

pub(super) async fn call_tool(
    exports: &Exports,
    entered: Entered<'_>,
    name: &str,
    json: &str,
) -> Result<Outcome, Fault> {
    let (outcome, reader) = enter(entered, |store, instance| exports.call_tool(store, instance), (name, json)).await?;
    reader.tool(outcome).await
}

pub(super) async fn read_resource(
    exports: &Exports,
    entered: Entered<'_>,
    name: &str,
    uri: &str,
    variables: Pairs<'_>,
) -> Result<Outcome, Fault> {
    let (outcome, reader) = enter(entered, checked(exports.read_resource), (name, uri, variables)).await?;
    reader.resource(outcome).await
}

pub(super) async fn get_prompt(
    exports: &Exports,
    entered: Entered<'_>,
    name: &str,
    arguments: Pairs<'_>,
) -> Result<Outcome, Fault> {
    let (outcome, reader) = enter(entered, checked(exports.get_prompt), (name, arguments)).await?;
    reader.prompt(outcome).await
}

pub(super) async fn complete(
    exports: &Exports,
    entered: Entered<'_>,
    target: &Reference,
    (argument, typed): (&str, &str),
    others: Pairs<'_>,
) -> Result<Outcome, Fault> {
    if exports.complete.is_none() {
        let none = completion::Suggestions { values: Vec::new(), total: None, has_more: false };
        return Reader::new(entered.policy.limits()).suggestions(Ok(none));
    }
    let (outcome, reader) = enter(entered, checked(exports.complete), (target, argument, typed, others)).await?;
    reader.suggestions(outcome)
}
