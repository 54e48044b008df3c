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
use super::program::{Cell, Entered, export};
use crate::sandbox::Fault;
use anyhow::{Result, ensure};
use bindings::exports::toolcell::mcp::{completion, prompts, resources, tools};
use bindings::toolcell::mcp::types;
use reader::Reader;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, Lift, Lower};
use wasmtime::error::Context;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "server",
        imports: { default: trappable },
        exports: { default: async },
    });
}

type Pairs<'a> = &'a [(String, String)];

/// Every interface is optional, so the generated world type, which wants all four, is of no use.
pub(super) struct Exports {
    list_tools: Option<ComponentExportIndex>,
    call_tool: Option<ComponentExportIndex>,
    list_resources: Option<ComponentExportIndex>,
    read_resource: Option<ComponentExportIndex>,
    list_prompts: Option<ComponentExportIndex>,
    get_prompt: Option<ComponentExportIndex>,
    complete: Option<ComponentExportIndex>,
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
}

/// Calls one export in a fresh instance.
async fn enter<P, R>(
    entered: Entered<'_>,
    export: Option<ComponentExportIndex>,
    params: P,
) -> Result<(R, Reader<'_>), Fault>
where
    P: ComponentNamedList + Lower + Send + Sync,
    R: Lift + Send + Sync + 'static,
{
    let Entered { mut cell, pre, policy } = entered;
    let store = cell.store();
    let returned = Cell::in_time(policy, async {
        let instance = pre.instantiate_async(&mut *store).await?;
        let function = instance.get_typed_func::<P, (R,)>(&mut *store, export.context("an export is missing")?)?;
        function.call_async(store, params).await
    });
    let returned = returned.await;
    Ok((cell.finish(returned)?.0, Reader::new(policy.limits())))
}

pub(super) async fn call_tool(
    exports: &Exports,
    entered: Entered<'_>,
    name: &str,
    json: &str,
) -> Result<Outcome, Fault> {
    let (outcome, reader) = enter::<_, tools::ToolOutcome>(entered, exports.call_tool, (name, json)).await?;
    reader.tool(outcome).await
}

pub(super) async fn read_resource(
    exports: &Exports,
    entered: Entered<'_>,
    name: &str,
    uri: &str,
    variables: Pairs<'_>,
) -> Result<Outcome, Fault> {
    let (outcome, reader) =
        enter::<_, resources::ResourceOutcome>(entered, exports.read_resource, (name, uri, variables)).await?;
    reader.resource(outcome).await
}

pub(super) async fn get_prompt(
    exports: &Exports,
    entered: Entered<'_>,
    name: &str,
    arguments: Pairs<'_>,
) -> Result<Outcome, Fault> {
    let (outcome, reader) = enter::<_, prompts::PromptOutcome>(entered, exports.get_prompt, (name, arguments)).await?;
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
    let (outcome, reader) =
        enter::<_, Result<_, types::Failure>>(entered, exports.complete, (target, argument, typed, others)).await?;
    reader.suggestions(outcome)
}
