//! Finds out what a server offers. Many list nothing without their settings, so it runs with its grants.

use super::{RunningServer, ServerStarter};
use crate::catalog::{Component, ListServer, ServerLists};
use crate::executor::{Eviction, Executors, Unavailable};
use crate::schema::vet_for_server;
use crate::services::Home;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use tokio::sync::Semaphore;
use toolcell_core::{GuestError, InstanceId, Offered, Returned, ServerInput, system, text};

/// Twice what a component may list, as some of it may be left out.
const MAX_LISTS: usize = 8 << 20;

pub(crate) struct ServerLister {
    executors: Arc<Executors>,
    starter: ServerStarter,
    turns: Semaphore,
}

impl ServerLister {
    pub(crate) fn new(executors: Arc<Executors>, starter: ServerStarter) -> Self {
        Self { executors, starter, turns: Semaphore::new(system::cores()) }
    }
}

impl ListServer for ServerLister {
    /// The instance is nobody's, and has an empty home folder. So no caller's data gets into the lists of all.
    fn list<'a>(&'a self, component: &'a Arc<Component>) -> BoxFuture<'a, Result<ServerLists, String>> {
        Box::pin(async move {
            let _turn = self.turns.acquire().await;
            let patience = component.policy.limits().queue_timeout.0;
            let lease =
                self.executors.lease(component, patience, Eviction::IdleOnly).await.map_err(|why| match why {
                    Unavailable::AllWorkersBusy(_) => "it found no place within `max-workers`".to_owned(),
                    Unavailable::Failed(fault) => format!("it {fault}"),
                })?;
            let server =
                self.starter.start(component, (lease.executor.clone(), InstanceId::unused()), None, Home::Passing);
            let mut lists = read_lists(&server, ServerInput::List).await?.ok_or("it lists nothing")?;
            lists.listing.about.keep = component.holds_state();
            Ok(lists)
        })
    }
}

/// There are none if `request` does not apply. The error has what the server said of it, and what it was denied.
pub(crate) async fn read_lists(server: &RunningServer, request: ServerInput) -> Result<Option<ServerLists>, String> {
    let (returned, scope) = server.ask(request).await;
    let usage = scope.usage.take_usage();
    server.carry_over(&usage);
    let denials = usage.denials.iter().map(|denial| denial.explain(&scope.policy.name));
    let json = match returned {
        Ok(Returned::Json(json)) if json.len() <= MAX_LISTS => Ok(json),
        Ok(Returned::Failed(_)) => return Ok(None),
        Ok(_) => Err(format!("its lists are longer than {MAX_LISTS} bytes")),
        Err(GuestError::Fault(fault)) => Err(format!("it {fault}")),
        Err(_) => Err("it has ended".into()),
    };
    let json = json.map_err(|why| [why].into_iter().chain(denials.clone()).collect::<Vec<_>>().join("; "))?;
    let vet = |offered: Offered| (offered.is_mistake, vet_for_server(offered));
    let vetted = tokio::task::spawn_blocking(move || serde_json::from_str(&json).map(vet)).await;
    let (is_mistake, (listing, notes)) = vetted.ok().and_then(Result::ok).ok_or("its lists cannot be read")?;
    let notes = notes.into_iter().chain(denials).map(|note| text::line(&note, 2000)).collect();
    Ok(Some(ServerLists { listing, notes, printed: usage.stderr, is_mistake }))
}
