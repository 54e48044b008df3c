//! Resolves a file's imports. A function that toolcell lacks becomes one that fails when it is called.

use super::contract;
use super::server::extism;
use crate::instance::{Linked, LinkedModule};
use crate::sandbox::{Cell, CellState, Sandbox};
use crate::wasi;
use anyhow::{Result, anyhow};
use std::future::ready;
use std::sync::Arc;
use toolcell_core::{Fault, FaultKind, text};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, LinkerInstance, ResourceType};
use wasmtime::{ExternType, Module};

pub(super) struct Linkers {
    sandbox: Arc<Sandbox>,
    components: Linker<CellState>,
    modules: wasmtime::Linker<CellState>,
}

/// The names of the imports that fail when they are called.
pub(super) type Lacking = Vec<String>;

impl Linkers {
    pub(super) fn new(sandbox: Arc<Sandbox>) -> Result<Self> {
        let mut components = wasi::component_linker(&sandbox)?;
        contract::link(&mut components)?;
        Ok(Self { components, modules: wasi::module_linker(&sandbox.engine)?, sandbox })
    }

    pub(super) fn component(&self, component: &Component) -> Result<(Arc<Linked>, Lacking)> {
        if let Ok(linked) = self.components.instantiate_pre(component) {
            return Ok((Linked::new(self.sandbox.clone(), linked), Lacking::new()));
        }
        let (mut linker, engine) = (self.components.clone(), component.engine());
        let mut gaps = Gaps { engine, resources: Vec::new(), lacking: Lacking::new() };
        for (name, import) in component.component_type().imports(engine) {
            gaps.fill(&mut linker.root(), linked_name(name).as_deref().unwrap_or(name), name, &import.ty);
        }
        Ok((Linked::new(self.sandbox.clone(), linker.instantiate_pre(component).map_err(refusal)?), gaps.lacking))
    }

    /// A function whose type is not that of ours counts as lacking. Some hosts have their own `sock_accept`.
    pub(super) fn module(&self, module: &Module) -> Result<(LinkedModule, Lacking)> {
        let (mut linker, mut lacking) = (self.modules.clone(), Lacking::new());
        if extism::is_plugin(module) {
            extism::link(&mut linker)?;
        }
        linker.allow_shadowing(true);
        let mut cell = Cell::new(&self.sandbox.engine, &self.sandbox.ungranted_scope());
        for import in module.imports() {
            let ExternType::Func(ty) = import.ty() else { continue };
            let ours = linker.get_by_import(cell.store(), &import).and_then(wasmtime::Extern::into_func);
            if !ours.is_some_and(|ours| ours.matches_ty(cell.store(), &ty)) {
                let name = module_import_name(&import);
                lacking.push(name.clone());
                linker.func_new(import.module(), import.name(), ty, move |_, _, _| Err(called(&name)))?;
            }
        }
        Ok((linker.instantiate_pre(module).map_err(refusal)?, lacking))
    }
}

pub(super) fn module_import_name(import: &wasmtime::ImportType) -> String {
    format!("{}::{}", text::name(import.module()), text::name(import.name()))
}

/// Defines what a linker lacks. Defining what it has is an error, which is how the two are told apart.
struct Gaps<'a> {
    engine: &'a wasmtime::Engine,
    /// An interface that uses the resource of an earlier one must not define it again.
    resources: Vec<ResourceType>,
    lacking: Lacking,
}

impl Gaps<'_> {
    fn fill(&mut self, linker: &mut LinkerInstance<CellState>, name: &str, full_name: &str, item: &ComponentItem) {
        match item {
            ComponentItem::ComponentFunc(function) => {
                let shown = text::line(full_name, 200);
                let told = shown.clone();
                let defined = match function.async_() {
                    true => linker.func_new_concurrent(name, move |_, _, _, _| Box::pin(ready(Err(called(&told))))),
                    false => linker.func_new(name, move |_, _, _, _| Err(called(&told))),
                };
                if defined.is_ok() {
                    self.lacking.push(shown);
                }
            }
            ComponentItem::ComponentInstance(instance) => {
                let Ok(mut inner) = linker.instance(name) else { return };
                for (name, export) in instance.exports(self.engine) {
                    self.fill(&mut inner, name, &format!("{full_name}#{name}"), &export.ty);
                }
            }
            ComponentItem::Resource(resource) if !self.resources.contains(resource) => {
                self.resources.push(*resource);
                let _ = linker.resource(name, ResourceType::host::<()>(), |_, _| Ok(()));
            }
            _ => {}
        }
    }
}

/// The name under which the linker has a compatible version. An entry under the exact name would hide that one.
fn linked_name(import: &str) -> Option<String> {
    let (interface, version) = import.split_once('@').filter(|(_, version)| !version.contains('-'))?;
    let tracks = [("wasi:", "0.2.", "0.2.12"), ("wasi:", "0.3.", "0.3.0"), ("toolcell:mcp/", "1.", "1.1.0")];
    let (.., ours) =
        tracks.into_iter().find(|(owner, track, _)| interface.starts_with(owner) && version.starts_with(track))?;
    Some(format!("{interface}@{ours}"))
}

fn called(name: &str) -> wasmtime::Error {
    Fault::new(FaultKind::Trap, format_args!("called `{name}`, an import that toolcell lacks")).into()
}

fn refusal(error: wasmtime::Error) -> anyhow::Error {
    let why = text::line(&format!("{error:#}"), 400);
    anyhow!("it has an import that toolcell cannot stand in for ({why}); build it for WASI alone, without threads")
}
