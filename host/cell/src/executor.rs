//! The direct form of [`Executor`]. The server calls it in `shared` mode, and a worker calls it for the server.

use crate::file::Code;
use crate::instance::{GuestCall, KeptCell};
use crate::kinds::server::stdio::{self, Connection};
use crate::kinds::{Description, GuestHost, Program, command};
use crate::sandbox::Sandbox;
use ahash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::pin::pin;
use std::sync::Arc;
use toolcell_core::{CellCall, Executor, GuestError, Input, InstanceId, Returned, ServerInput};

/// Runs one file's cells in this process.
pub struct LocalExecutor {
    sandbox: Arc<Sandbox>,
    program: Program,
    kept: Mutex<HashMap<InstanceId, Arc<KeptCell>>>,
    /// The servers that run. Each is here for as long as the entry that is its life.
    servers: Mutex<HashMap<InstanceId, Arc<Connection>>>,
}

impl LocalExecutor {
    pub fn new(host: &GuestHost, code: &Code, description: &Description) -> anyhow::Result<Self> {
        Ok(Self {
            sandbox: host.sandbox.clone(),
            program: host.link(code, description)?,
            kept: Mutex::default(),
            servers: Mutex::default(),
        })
    }

    /// A server is on the list before this returns, so its first call finds it.
    fn enter_server<'a>(
        &'a self,
        guest: &'a command::Guest,
        instance: InstanceId,
        call: CellCall<'a>,
    ) -> BoxFuture<'a, Result<Returned, GuestError>> {
        let CellCall { name, input, answers, scope, services, .. } = call;
        let call = GuestCall { sandbox: &self.sandbox, scope, services: Some(services), answers, kept: None };
        if let Input::Server(ServerInput::Live(launch)) = input {
            let connection = Connection::new(scope, launch.clone());
            self.servers.lock().insert(instance, connection.clone());
            let listed = Listed(self, instance);
            return Box::pin(async move {
                let _listed = listed;
                Err(stdio::live(guest, connection, &call).await.into())
            });
        }
        let connection = self.servers.lock().get(&instance).cloned();
        Box::pin(async move { stdio::call(&*connection.ok_or(GuestError::InstanceGone)?, &call, name, input).await })
    }
}

/// Takes a server off the list when its life ends.
struct Listed<'a>(&'a LocalExecutor, InstanceId);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        let _connection = self.0.servers.lock().remove(&self.1);
    }
}

impl Executor for LocalExecutor {
    fn run<'a>(&'a self, call: CellCall<'a>) -> BoxFuture<'a, Result<Returned, GuestError>> {
        // A command ends with its call, so one that is kept is a server.
        if let (Program::Command(guest), Some(instance)) = (&self.program, call.keep) {
            return self.enter_server(guest, instance, call);
        }
        let CellCall { name, input, answers, scope, services, keep } = call;
        let kept = keep.map(|instance| self.kept.lock().entry(instance).or_default().clone());
        Box::pin(async move {
            let call =
                GuestCall { sandbox: &self.sandbox, scope, services: Some(services), answers, kept: kept.as_deref() };
            scope.within_deadline(pin!(self.program.call(&call, name, input))).await
        })
    }

    fn kept_size(&self, instance: InstanceId) -> Option<usize> {
        let server = self.servers.lock().get(&instance).cloned();
        // A server's life pays for its memory.
        server.map_or_else(|| self.kept.lock().get(&instance)?.size(), |server| server.takes_calls().then_some(0))
    }

    fn discard(&self, instance: InstanceId) {
        // The instance is torn down once the lock is free.
        let _discarded = self.kept.lock().remove(&instance);
    }
}
