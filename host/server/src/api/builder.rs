//! Describes a server, and starts it.

use super::component::{Component, check_limits};
use super::process::this_program;
use super::server::{Background, Parts, Server};
use crate::catalog::{Builder, Catalog};
use crate::config::{Config, HostName, Http, HttpSettings, with_isolation_resolved};
use crate::executor::Executors;
use crate::invoke::{Invoker, Trail};
use crate::mcp::McpServer;
use crate::servers::{ServerLister, ServerStarter};
use crate::services::SharedServices;
use crate::services::{ScratchFolder, sweep_scratch_folders};
use crate::telemetry::Export;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use toolcell_core::lane::SlowLane;
use toolcell_core::{Limits, Origin, Supervisor, Totals};

/// Describes a [`Server`]. The default one has no components, and the limits that the manual gives.
#[derive(Default)]
pub struct ServerBuilder {
    components: Vec<Component>,
    limits: Limits,
    store: Option<PathBuf>,
    allowed_hosts: Vec<HostName>,
    allowed_origins: Vec<Origin>,
    child_program: Option<PathBuf>,
}

impl ServerBuilder {
    /// Adds a component, with its grants.
    pub fn component(mut self, component: Component) -> Self {
        self.components.push(component);
        self
    }

    /// Sets the limits of the server, and of each component that has none of its own.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Keeps key-value data in this SQLite file, and not in the user's data folder.
    pub fn store(self, file: impl Into<PathBuf>) -> Self {
        Self { store: Some(file.into()), ..self }
    }

    /// Lets HTTP requests name this host. Without any, only loopback is taken, which keeps out DNS rebinding.
    pub fn allowed_host(mut self, host: HostName) -> Self {
        self.allowed_hosts.push(host);
        self
    }

    /// Lets the pages of this origin call the server.
    pub fn allowed_origin(mut self, origin: Origin) -> Self {
        self.allowed_origins.push(origin);
        self
    }

    /// Starts children from this program, such as the `toolcell` command of the very same version.
    ///
    /// This is for a program that cannot call [`run_child_if_asked`](crate::run_child_if_asked), such as a test.
    pub fn child_program(self, program: impl Into<PathBuf>) -> Self {
        Self { child_program: Some(program.into()), ..self }
    }

    /// Starts the server on the current tokio runtime. Its components go on loading in the background.
    pub fn build(self) -> Result<Server> {
        let limits = with_isolation_resolved(self.limits);
        check_limits(&limits)?;
        let (mut components, mut folder) = (BTreeMap::new(), None);
        for component in self.components {
            let name = component.name.clone();
            let resolved =
                component.resolve(&limits, &mut folder).with_context(|| format!("the component `{name}`"))?;
            ensure!(components.insert(name.clone(), resolved).is_none(), "two components have the name `{name}`");
        }
        let http =
            Http::from_flags(&HttpSettings::from_flags(self.allowed_hosts, self.allowed_origins, None), &limits)?;
        let program = self.child_program.map_or_else(this_program, Ok)?;
        start(Config::from_values(limits, components, self.store)?, http, program, folder, None)
    }
}

impl Server {
    /// Begins to describe a server in values.
    pub fn builder() -> ServerBuilder {
        ServerBuilder::default()
    }

    /// Starts the server that a config file describes, on the current tokio runtime, as `toolcell serve` does.
    ///
    /// It follows the edits of that file, and exports traces if the `OTEL_*` variables ask for that.
    pub fn from_config(config: Config) -> Result<Self> {
        let http = match &config.listener {
            Some((http, _)) => http.clone(),
            None => Http::from_flags(&config.inputs.http, &config.limits)?,
        };
        let export = Export::start(&config.outbound);
        start(config, http, this_program()?, None, export)
    }
}

fn start(
    config: Config,
    http: Http,
    program: PathBuf,
    folder: Option<ScratchFolder>,
    export: Option<Export>,
) -> Result<Server> {
    tokio::runtime::Handle::try_current().context("a server must be started inside a tokio runtime")?;
    let (supervisor, limits) = (Supervisor::default(), config.limits.clone());
    let sweep = std::thread::Builder::new().spawn(sweep_scratch_folders)?;
    let trail = Trail::open(&config, &supervisor)?;
    let (builder, totals) = (Arc::new(Builder::new(program, &limits, &supervisor)?), Arc::new(Totals::new(&limits)));
    let configs = tokio::sync::watch::Sender::new(Arc::new(config));
    let (slow_lane, slow_runtime) = SlowLane::start(toolcell_cell::tear_down_last_instance)?;
    let starter =
        ServerStarter { services: SharedServices::new(configs.subscribe()), slow_lane: Some(slow_lane.clone()) };
    let executors = Arc::new(Executors::new(builder.clone(), &limits));
    let lister = Arc::new(ServerLister::new(executors.clone(), starter.clone()));
    let catalog = match Catalog::start(configs, (builder.clone(), lister), totals.clone(), &supervisor) {
        Ok(catalog) => catalog,
        Err(error) => {
            // Merely dropping a runtime inside another one panics.
            slow_runtime.shutdown_background();
            return Err(error);
        }
    };
    let invoker = Invoker::start(catalog.clone(), &builder, (executors, starter), totals, trail.clone(), &supervisor);
    let core = McpServer::start(catalog, invoker, limits, http.signing_key.clone(), slow_lane, supervisor);
    let background = Some(Background { slow_runtime, sweep, export });
    Ok(Server(Arc::new(Parts {
        ended: Default::default(),
        core,
        http,
        trail,
        background: background.into(),
        _components: folder,
    })))
}
