//! The sandbox with every import that a guest may have. It tells what kind a file is.

use super::linking::{Lacking, Linkers, module_import_name};
use super::server::{extism, http, stdio};
use super::{Description, Kind, Program, act, command, contract, plain};
use crate::file::Code;
use crate::instance::{GuestCall, Linked, LinkedModule};
use crate::sandbox::{EngineKind, Sandbox};
use anyhow::{Result, anyhow, bail, ensure};
use std::pin::pin;
use std::sync::Arc;
use toolcell_core::{Fault, Limits, Listing, Offered, Supervisor};
use wasmtime::ExternType;
use wasmtime::component::Component;

/// A description names this many imports at most, and a note this many of those that are lacking.
const MAX_IMPORTS: usize = 1000;
const MAX_LACKING: usize = 50;
/// Go's linker begins each module with a section of this name.
const GO_MARK: &[u8] = b"go:buildid";
const GO_MARK_WITHIN: usize = 64;

/// Decides which of a guest's entries are listed, and says why the others are not.
pub type Vet = fn(Offered) -> (Listing, Vec<String>);

pub struct GuestHost {
    pub(crate) sandbox: Arc<Sandbox>,
    linkers: Linkers,
}

impl GuestHost {
    pub fn new(engine: EngineKind, limits: &Limits, supervisor: &Supervisor) -> Result<Self> {
        let sandbox = Arc::new(Sandbox::new(engine, limits, supervisor)?);
        Ok(Self { linkers: Linkers::new(sandbox.clone())?, sandbox })
    }

    /// Code that was compiled under one value of this cannot be loaded under another.
    pub fn engine_hash(&self) -> impl std::hash::Hash {
        self.engine().precompile_compatibility_hash()
    }

    pub fn engine(&self) -> &wasmtime::Engine {
        &self.sandbox.engine
    }

    /// Finds out what a file offers. A guest that lists its own tools does so with no grant.
    ///
    /// `wasm` is what it was compiled from, for the documentation in it.
    pub(crate) async fn describe(&self, code: &Code, wasm: &[u8], vet: Vet) -> Result<Description> {
        let (mut description, lacking) = match code {
            Code::Module(module) => {
                let (linked, lacking) = self.linkers.module(module)?;
                let imports = module.imports().take(MAX_IMPORTS).map(|import| module_import_name(&import)).collect();
                (Description { imports, ..self.describe_module(linked, wasm, vet).await? }, lacking)
            }
            Code::Component(component) => {
                let (linked, lacking) = self.linkers.component(component)?;
                let mut description = self.describe_component(component, &linked, wasm, vet).await?;
                let ty = component.component_type();
                description.imports = ty.imports(component.engine()).map(|(name, _)| name.to_owned()).collect();
                (description, lacking)
            }
        };
        if description.kind != Kind::Server && description.listing.lists().iter().all(|(_, entries)| entries.is_empty())
        {
            match description.notes.as_slice() {
                [] => bail!("it exports nothing to serve; export a function, or with the SDK call `export!`"),
                [first, ..] => bail!("it has nothing that can be served: {first}"),
            }
        }
        description.notes.extend(note_on(&lacking));
        Ok(description)
    }

    async fn describe_module(&self, linked: LinkedModule, wasm: &[u8], vet: Vet) -> Result<Description> {
        if extism::is_plugin(linked.module()) {
            let plugin = extism::Plugin::new(linked)?;
            return Ok(Description::new(
                Kind::Extism,
                vet(self.list(async |call| Ok(plugin.describe(call).await)).await?),
            ));
        }
        let is_entry = |export| matches!(export, ExternType::Func(ty) if ty.params().len() + ty.results().len() == 0);
        ensure!(
            linked.module().get_export("_start").is_some_and(is_entry),
            "its `_start` is no function without parameters and results; build it as a WASI command"
        );
        let polls_stdin = memchr::memmem::find(&wasm[..wasm.len().min(GO_MARK_WITHIN)], GO_MARK).is_some();
        Ok(Description { polls_stdin, ..self.describe_program(&command::Guest::of_module(linked, polls_stdin)).await })
    }

    /// Has a guest list what it offers, with no grant and within the time of one call.
    async fn list(&self, describe: impl AsyncFnOnce(&GuestCall) -> Result<Offered, Fault>) -> Result<Offered> {
        let scope = self.sandbox.ungranted_scope();
        let call = GuestCall::at_load(&self.sandbox, &scope);
        let listed = scope.within_deadline(pin!(describe(&call))).await;
        listed.map_err(|fault| anyhow!("while describing itself it {fault}; report that to its author"))
    }

    async fn describe_component(
        &self,
        component: &Component,
        linked: &Arc<Linked>,
        wasm: &[u8],
        vet: Vet,
    ) -> Result<Description> {
        if let Some(guest) = contract::Guest::of(component, linked)? {
            let listed = self.list(async |call| contract::describe(&guest, call).await).await?;
            return Ok(Description::new(Kind::Toolcell, vet(listed)));
        }
        if let Some(guest) = act::Guest::of(component, linked, &[]) {
            return Ok(Description::new(Kind::Act, vet(self.list(async |call| guest.describe(call).await).await?)));
        }
        let mut functions = Vec::new();
        let plain = Description::new(Kind::Plain, vet(plain::describe(component, wasm, &mut functions)));
        if !plain.listing.tools.is_empty() {
            return Ok(Description { functions, ..plain });
        }
        let program = command::Guest::of(component, linked);
        if let Some(handler) = http::Handler::of(component, linked) {
            let scope = self.sandbox.ungranted_scope();
            let call = GuestCall::at_load(&self.sandbox, &scope);
            match http::describe(&handler, &call).await {
                Ok((endpoint, listed)) => {
                    return Ok(Description {
                        endpoint: Some(endpoint),
                        ..Description::new(Kind::HttpServer, vet(listed))
                    });
                }
                // Some toolchains make every component a command as well.
                Err(why) => {
                    ensure!(program.is_some(), "it handles HTTP and speaks no MCP ({why}); serve it with an HTTP host")
                }
            }
        }
        Ok(if let Some(program) = program { self.describe_program(&program).await } else { plain })
    }

    async fn describe_program(&self, program: &command::Guest) -> Description {
        let scope = self.sandbox.ungranted_scope();
        let call = GuestCall::at_load(&self.sandbox, &scope);
        let command = Description::new(Kind::Command, (command::describe(), Vec::new()));
        if stdio::speaks_mcp(program, &call).await { command.as_kind(Kind::Server) } else { command }
    }

    pub(crate) fn link(&self, code: &Code, description: &Description) -> Result<Program> {
        let component = match code {
            Code::Component(component) => component,
            Code::Module(module) => {
                let (linked, _) = self.linkers.module(module)?;
                return Ok(match description.kind {
                    Kind::Extism => Program::Extism(extism::Plugin::new(linked)?),
                    _ => Program::Command(command::Guest::of_module(linked, description.polls_stdin)),
                });
            }
        };
        let (linked, _) = self.linkers.component(component)?;
        let program = match description.kind {
            Kind::Toolcell => contract::Guest::of(component, &linked)?.map(Program::Toolcell),
            Kind::Plain => plain::Guest::of(component, &linked, &description.functions).map(Program::Plain),
            Kind::Command | Kind::Server => command::Guest::of(component, &linked).map(Program::Command),
            Kind::HttpServer => (http::Handler::of(component, &linked).zip(description.endpoint.clone()))
                .map(|(handler, endpoint)| Program::HttpServer(http::Guest { handler, endpoint })),
            Kind::Act => act::Guest::of(component, &linked, &description.listing.tools).map(Program::Act),
            Kind::Extism => None,
        };
        program.ok_or_else(|| anyhow!("a described function is missing"))
    }
}

fn note_on(lacking: &Lacking) -> Option<String> {
    let (named, more) = lacking.split_at(lacking.len().min(MAX_LACKING));
    let more = if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
    let note = format!("toolcell lacks these imports, so a call that uses one fails: {}{more}", named.join(", "));
    (!lacking.is_empty()).then_some(note)
}
