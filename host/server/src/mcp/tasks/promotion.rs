//! Whether and when a call becomes a task.
//!
//! Its request wants that once the call is slow, and the call itself may want it sooner. A call that is about to hand
//! its questions back in an input round must not become one meanwhile.

use super::RunningTask;
use crate::catalog::Item;
use crate::mcp::request::Request;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// A call that takes longer than this is slow.
const PATIENCE: Duration = Duration::from_secs(2);

pub(in crate::mcp) struct Promotion {
    stage: watch::Sender<Stage>,
    /// Whether the guest is not to start before there is a task.
    pub(in crate::mcp) is_at_once: bool,
}

enum Stage {
    Undecided,
    /// The task is being written to the store.
    Wanted,
    Task(Arc<RunningTask>),
    Never,
}

impl Promotion {
    pub(in crate::mcp) fn new(is_at_once: bool) -> Arc<Self> {
        Arc::new(Self { stage: watch::Sender::new(Stage::Undecided), is_at_once })
    }

    /// The request waits for this beside its call. It gives nothing if the call stays an ordinary one.
    pub(in crate::mcp) async fn run(&self, request: &Request<'_>, item: &Item) -> Option<Arc<RunningTask>> {
        let mut stages = self.stage.subscribe();
        drop(tokio::time::timeout(PATIENCE, stages.wait_for(|stage| !matches!(stage, Stage::Undecided))).await);
        self.decide(Stage::Wanted);
        if matches!(*self.stage.borrow(), Stage::Never) {
            return None;
        }
        let task = RunningTask::create(request, item).await;
        self.stage.send_replace(task.clone().map_or(Stage::Never, Stage::Task));
        task
    }

    pub(in crate::mcp) fn task(&self) -> Option<Arc<RunningTask>> {
        if let Stage::Task(task) = &*self.stage.borrow() { Some(task.clone()) } else { None }
    }

    /// Makes the call a task now, if that can be done.
    pub(in crate::mcp) async fn demand(&self) -> Option<Arc<RunningTask>> {
        self.settle(Stage::Wanted).await
    }

    /// Keeps the call an ordinary one, unless it is too late for that.
    pub(in crate::mcp) async fn forgo(&self) -> Option<Arc<RunningTask>> {
        self.settle(Stage::Never).await
    }

    async fn settle(&self, wish: Stage) -> Option<Arc<RunningTask>> {
        self.decide(wish);
        drop(self.stage.subscribe().wait_for(|stage| !matches!(stage, Stage::Wanted)).await);
        self.task()
    }

    fn decide(&self, wish: Stage) {
        self.stage.send_modify(|stage| {
            if let Stage::Undecided = stage {
                *stage = wish;
            }
        });
    }
}
