//! What goes on in a server's instance after its call has ended.

use super::CallInfo;
use super::server_instances::ServerInstances;
use crate::executor::{Eviction, Executors};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;
use toolcell_core::{CallScope, Count, ServerInput};

pub(super) struct FollowUps {
    /// Pending work holds no slot, since a timer that its author has forgotten would take one for seconds.
    pub(super) places: Arc<Semaphore>,
    pub(super) tasks: TaskTracker,
    executors: Arc<Executors>,
    servers: Arc<ServerInstances>,
}

/// Unless it is settled, dropping it tells the instance that no answer will come.
pub(super) struct OpenQuestions<'a> {
    follow_ups: &'a FollowUps,
    info: &'a CallInfo,
    /// The instance's mark, and the state of its round.
    round: Option<(String, String)>,
}

impl FollowUps {
    pub(super) fn new(limit: Count, executors: Arc<Executors>, servers: Arc<ServerInstances>) -> Self {
        Self { places: Arc::new(Semaphore::new(limit.0)), tasks: TaskTracker::new(), executors, servers }
    }

    pub(super) async fn wait(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

impl<'a> OpenQuestions<'a> {
    pub(super) fn new(follow_ups: &'a FollowUps, info: &'a CallInfo, round: Option<(String, String)>) -> Self {
        Self { follow_ups, info, round }
    }

    pub(super) fn settle(mut self) {
        self.round = None;
    }
}

impl Drop for OpenQuestions<'_> {
    fn drop(&mut self) {
        let (Some((mark, state)), Ok(_)) = (self.round.take(), tokio::runtime::Handle::try_current()) else { return };
        let (executors, servers) = (self.follow_ups.executors.clone(), self.follow_ups.servers.clone());
        let (component, caller) = (self.info.item.component.clone(), self.info.caller.clone());
        self.follow_ups.tasks.spawn(async move {
            let Ok(lease) = executors.lease(&component, Duration::ZERO, Eviction::IdleOnly).await else { return };
            let scope = CallScope::new(component.policy.clone(), caller.id.clone());
            if let Some(mut used) = servers.take((&component, &caller, &scope), &lease.executor, Some(&mark)) {
                used.is_for_host = true;
                let (_, scope) = used.server().ask(ServerInput::GiveUp(state)).await;
                used.server().carry_over(&scope.usage.take_usage());
            }
        });
    }
}
