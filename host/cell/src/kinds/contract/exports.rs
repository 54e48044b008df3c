//! Calls the functions that such a guest exports.

use super::bindings::completion::Reference;
use super::convert;
use crate::instance::{ActiveCell, GuestCall, Linked, export};
use anyhow::{Result, ensure};
use std::sync::Arc;
use toolcell_core::{Bounded, Fault, Input, Returned};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, Lift, Lower};
use wasmtime::error::Context;

/// Every interface is optional, so the generated world type, which wants all four, is of no use.
pub(crate) struct Guest {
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
}

impl Guest {
    /// Returns `None` for a component of another kind.
    pub(in crate::kinds) fn of(component: &Component, linked: &Arc<Linked>) -> Result<Option<Self>> {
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

    pub(in crate::kinds) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        arguments: &str,
    ) -> Result<Returned, Fault> {
        convert::tool(self.run(call, self.call_tool, (name, arguments)).await?)
    }

    pub(in crate::kinds) async fn call(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        input: &Input,
    ) -> Result<Returned, Fault> {
        match input {
            Input::Tool(arguments) => self.call_tool(call, name, arguments.get()).await,
            Input::Prompt(arguments) => convert::prompt(self.run(call, self.get_prompt, (name, &arguments[..])).await?),
            Input::Resource { uri, variables } => {
                convert::resource(self.run(call, self.read_resource, (name, uri.as_str(), &variables[..])).await?)
            }
            Input::Server(_) => Ok(Returned::Failed(toolcell_core::returned::Failure::NotFound)),
            Input::ResourceList => convert::resource_list(self.run(call, self.list_matching, (name,)).await?),
            Input::Completion { .. } if self.complete.is_none() => {
                Ok(Returned::Suggestions { values: Bounded::default(), total: None, has_more: false })
            }
            Input::Completion { uri, argument, typed, others } => {
                let target = if uri.is_some() { Reference::Template } else { Reference::Prompt }(name.into());
                let params = (&target, argument.as_str(), typed.as_str(), &others[..]);
                convert::suggestions(self.run(call, self.complete, params).await?)
            }
        }
    }

    async fn run<P, R>(&self, call: &GuestCall<'_>, export: Option<ComponentExportIndex>, params: P) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let mut active = ActiveCell::open(&self.linked, call)?;
        let run = async {
            let (store, instance) = active.instantiate().await?;
            let function = instance.get_typed_func::<P, (R,)>(&mut *store, export.context("an export is missing")?)?;
            function.call_async(store, params).await
        };
        let returned = run.await;
        Ok(active.finish(returned)?.0)
    }
}
