//! A compiled component, linked and ready to be called.

use super::tool::Checked;
use super::world::{self, Port, Reference};
use super::{Arguments, Description, Kind, Outcome, Tool, command, plain};
use crate::config::{ComponentName, Limits, Settings};
use crate::sandbox::{self, Fault, Policy, Sandbox, Setup, State, Usage};
use anyhow::{Context, Result, anyhow, bail};
use std::sync::Arc;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};

/// What toolcell's own imports talk to. There is none while a guest describes itself.
#[derive(Default)]
pub(super) struct Above(pub(super) Option<Arc<dyn Port>>);

pub(super) type Store = wasmtime::Store<State<Above>>;
pub(super) type Cell<'a> = sandbox::Cell<'a, Above>;

/// The sandbox, with every import that a guest may have.
pub struct Runtime {
    pub sandbox: Sandbox,
    linker: Linker<State<Above>>,
}

pub struct Program {
    pre: InstancePre<State<Above>>,
    world: world::Exports,
    functions: Vec<ComponentExportIndex>,
    run: Option<ComponentExportIndex>,
}

/// One entry into a guest.
pub struct Call<'a> {
    pub runtime: &'a Runtime,
    pub policy: &'a Arc<Policy>,
    pub caller: Option<Arc<str>>,
    pub port: Option<Arc<dyn Port>>,
    pub usage: &'a mut Usage,
}

impl Runtime {
    pub fn new(sandbox: Sandbox) -> Result<Self> {
        let mut linker = sandbox.linker()?;
        world::link(&mut linker)?;
        Ok(Self { sandbox, linker })
    }

    /// Finds out what a component offers. A guest that lists its own tools does so with no grant.
    ///
    /// `wasm` is what it was compiled from, for the documentation in it.
    pub async fn describe(&self, component: &Component, wasm: &[u8], limits: Limits) -> Result<Description> {
        let ty = component.component_type();
        let imports: Vec<_> = ty.imports(component.engine()).map(|(name, _)| name.to_owned()).collect();
        let program = self.link(component, &[])?;
        let mut functions = Vec::new();
        let (kind, (listing, notes)) = if program.world.is_any() {
            let settings = Arc::new(Settings { limits, ..Settings::default() });
            let policy = Policy::new(&self.sandbox, ComponentName::from_key("described"), settings);
            let call = Call { runtime: self, policy: &policy, caller: None, port: None, usage: &mut Usage::default() };
            let listed = world::describe(&program.world, Entered::new(&program, call, Setup::default())).await;
            (
                Kind::Toolcell,
                listed.map_err(|fault| anyhow!("while describing itself it {fault}; report that to its author"))?,
            )
        } else {
            match (plain::describe(component, wasm, &mut functions), program.run) {
                ((listing, _), Some(_)) if listing.tools.is_empty() => (Kind::Command, command::describe()),
                (described, _) => (Kind::Plain, described),
            }
        };
        if listing == Default::default() {
            match notes.as_slice() {
                [] => bail!("it exports nothing to serve; export a function, or with the SDK call `export!`"),
                [first, ..] => bail!("it has nothing that can be served: {first}"),
            }
        }
        Ok(Description { kind, imports, listing, functions, notes })
    }

    pub fn link(&self, component: &Component, functions: &[plain::Function]) -> Result<Program> {
        let pre = self.linker.instantiate_pre(component).map_err(|error| {
            let why = crate::text::line(&format!("{error:#}"), 400);
            anyhow!("it needs an import that toolcell lacks ({why}); compose it with a component that provides it")
        })?;
        let find = |function: &plain::Function| export(component, function.interface.as_deref(), &function.name);
        Ok(Program {
            pre,
            world: world::Exports::of(component)?,
            functions: functions.iter().map(find).collect::<Option<_>>().context("a described function is missing")?,
            run: export(component, Some(command::INTERFACE), "run"),
        })
    }
}

pub(super) fn export(component: &Component, interface: Option<&str>, function: &str) -> Option<ComponentExportIndex> {
    let interface = interface.map(|name| component.get_export_index(None, name));
    component.get_export_index(interface.map_or(Some(None), |found| found.map(Some))?.as_ref(), function)
}

/// A cell, and the program to instantiate in it.
pub(super) struct Entered<'a> {
    pub(super) cell: Cell<'a>,
    pub(super) pre: &'a InstancePre<State<Above>>,
    pub(super) policy: &'a Policy,
}

impl<'a> Entered<'a> {
    fn new(program: &'a Program, call: Call<'a>, setup: Setup) -> Self {
        let cell = Cell::new(
            &call.runtime.sandbox,
            call.policy,
            Setup { caller: call.caller, ..setup },
            Above(call.port),
            call.usage,
        );
        Self { cell, pre: &program.pre, policy: call.policy }
    }
}

impl Program {
    pub async fn call_tool(&self, call: Call<'_>, tool: &Tool, arguments: Arguments<'_>) -> Result<Outcome, Fault> {
        let limits = call.policy.limits();
        match arguments.0 {
            Checked::Json(json) => {
                let outcome =
                    world::call_tool(&self.world, Entered::new(self, call, Setup::default()), tool.name(), &json)
                        .await?;
                if let Outcome::Complete(result) = &outcome {
                    tool.check_result(result, limits).await?;
                }
                Ok(outcome)
            }
            Checked::Function(index, function, decoded) => {
                let entered = Entered::new(self, call, Setup::default());
                plain::call(entered, self.functions[index], function, decoded).await.map(Outcome::Complete)
            }
            Checked::Command(decoded) => {
                let setup = command::setup(&call.policy.name, decoded);
                command::run(Entered::new(self, call, setup), self.run).await.map(Outcome::Complete)
            }
        }
    }

    pub async fn read_resource(
        &self,
        call: Call<'_>,
        name: &str,
        uri: &str,
        variables: &[(String, String)],
    ) -> Result<Outcome, Fault> {
        world::read_resource(&self.world, Entered::new(self, call, Setup::default()), name, uri, variables).await
    }

    pub async fn get_prompt(
        &self,
        call: Call<'_>,
        name: &str,
        arguments: &[(String, String)],
    ) -> Result<Outcome, Fault> {
        world::get_prompt(&self.world, Entered::new(self, call, Setup::default()), name, arguments).await
    }

    /// `argument` is its name and what is typed so far.
    pub async fn complete(
        &self,
        call: Call<'_>,
        target: &Reference,
        argument: (&str, &str),
        others: &[(String, String)],
    ) -> Result<Outcome, Fault> {
        world::complete(&self.world, Entered::new(self, call, Setup::default()), target, argument, others).await
    }
}
