//! The sandbox with every import that a guest may have. It tells what kind of file a component is.

use super::instance::Linked;
use super::schema::CheckerPool;
use super::world::McpImports;
use super::{Description, GuestCall, Kind, Listing, Program, command, plain, world};
use crate::sandbox::{CallScope, Sandbox, State};
use anyhow::{Result, anyhow, bail};
use std::pin::pin;
use std::sync::Arc;
use wasmtime::component::{Component, Linker};

pub struct GuestHost {
    pub sandbox: Sandbox,
    checkers: Arc<CheckerPool>,
    linker: Linker<State<McpImports>>,
}

impl GuestHost {
    pub fn new(sandbox: Sandbox, checkers: Arc<CheckerPool>) -> Result<Self> {
        let mut linker = sandbox.linker()?;
        world::link(&mut linker)?;
        Ok(Self { sandbox, checkers, linker })
    }

    /// An entry into a guest that has no client to talk to so far.
    pub fn new_call<'a>(&'a self, scope: &'a Arc<CallScope>) -> GuestCall<'a> {
        GuestCall { sandbox: &self.sandbox, checkers: &self.checkers, scope, context: None, answers: None }
    }

    /// Finds out what a component offers. A guest that lists its own tools does so with no grant.
    ///
    /// `wasm` is what it was compiled from, for the documentation in it.
    pub async fn describe(&self, component: &Component, wasm: &[u8]) -> Result<Description> {
        let linked = self.resolve_imports(component)?;
        let mut functions = Vec::new();
        let (kind, (listing, notes)) = if let Some(guest) = world::Guest::of(component, &linked)? {
            let scope = self.sandbox.ungranted_scope();
            let listed = scope.within_deadline(pin!(world::describe(&guest, &self.new_call(&scope)))).await;
            let blame = |fault| anyhow!("while describing itself it {fault}; report that to its author");
            (Kind::Toolcell, listed.map_err(blame)?)
        } else {
            let (listing, notes) = plain::describe(component, wasm, &mut functions);
            if listing.tools.is_empty() && command::Guest::of(component, &linked).is_some() {
                (Kind::Command, (command::describe(), Vec::new()))
            } else {
                (Kind::Plain, (listing, notes))
            }
        };
        if listing == Listing::default() {
            match notes.as_slice() {
                [] => bail!("it exports nothing to serve; export a function, or with the SDK call `export!`"),
                [first, ..] => bail!("it has nothing that can be served: {first}"),
            }
        }
        let ty = component.component_type();
        let imports = ty.imports(component.engine()).map(|(name, _)| name.to_owned()).collect();
        Ok(Description { kind, imports, listing, functions, notes })
    }

    pub fn link(&self, component: &Component, description: &Description) -> Result<Program> {
        let linked = self.resolve_imports(component)?;
        let program = match description.kind {
            Kind::Toolcell => world::Guest::of(component, &linked)?.map(Program::Toolcell),
            Kind::Plain => plain::Guest::of(component, &linked, &description.functions).map(Program::Plain),
            Kind::Command => command::Guest::of(component, &linked).map(Program::Command),
        };
        program.ok_or_else(|| anyhow!("a described function is missing"))
    }

    fn resolve_imports(&self, component: &Component) -> Result<Arc<Linked>> {
        self.linker.instantiate_pre(component).map(Linked::new).map_err(|error| {
            let why = crate::text::line(&format!("{error:#}"), 400);
            anyhow!("it needs an import that toolcell lacks ({why}); compose it with a component that provides it")
        })
    }
}
