//! One task's entries in the store.
//!
//! | Entry | Holds | Is written by |
//! |---|---|---|
//! | `state` | The task while it runs | The server that runs it |
//! | `lease` | Nothing. It expires unless that server renews it | The same |
//! | `doubt` | Nothing. It says that the lease has run out once already | Any replica |
//! | `answer:KEY` | The answer to an open question, or nothing once it has been collected | Any replica |
//! | `end` | The task as it has ended | Whoever is first, so an ending is final |

use super::task::{Ending, Task};
use crate::config::Caller;
use crate::mcp::services::Services;
use crate::services::{Ledger, StoreDown};
use std::time::Duration;
use toolcell_core::{Digest, lane};

/// A task is in doubt once its server has been silent for this long.
pub(super) const LEASE: Duration = Duration::from_secs(6);
/// That server then has this long to speak up, as it may be the store that has been away.
const GRACE: Duration = Duration::from_secs(4);
const SERVER_GONE: &str =
    "the server that ran this task has stopped, so the call has ended; it may have done a part of its work";

#[derive(Clone)]
pub(in crate::mcp) struct TaskStore {
    ledger: Ledger,
    /// It has the caller in it, so the task does not exist for any other.
    prefix: String,
    pub(super) ttl: Duration,
}

impl TaskStore {
    pub(in crate::mcp) fn new(services: &Services, caller: &Caller, id: &str) -> Self {
        let name = Digest::of(format!("{}\0{id}", caller.name()).as_bytes());
        Self {
            ledger: services.invoker.ledger(),
            prefix: format!("task:{}", name.hex()),
            ttl: services.limits.task_ttl.0,
        }
    }

    /// The task as a client is to see it. One that runs in this process is alive, even if the machine has slept.
    pub(in crate::mcp) async fn read(&self, runs_here: bool) -> Result<Option<Task>, StoreDown> {
        if let Some(ended) = self.load("end").await? {
            return Ok(Some(ended));
        }
        // It may have ended since the first look.
        let Some(mut task) = self.load("state").await? else { return self.load("end").await };
        if !runs_here && !self.has("lease").await? {
            if self.has("doubt").await? && !self.has("lease").await? {
                self.end(&task, task.host_failure(SERVER_GONE.into())).await?;
                return self.load("end").await;
            }
            self.ledger.put_new(&self.key("lease"), [], GRACE).await?;
            self.ledger.put(&self.key("doubt"), [], self.ttl).await?;
        }
        for key in Vec::from_iter(task.questions.keys().cloned()) {
            if self.answer_to(&key).await?.is_some() {
                task.questions.remove(&key);
            }
        }
        Ok(Some(task))
    }

    /// This has no effect on a task that has ended.
    pub(in crate::mcp) async fn end(&self, task: &Task, ending: Ending) -> Result<(), StoreDown> {
        self.put_end(task.ended(ending).stored(self.ttl).into()).await?;
        self.ledger.take(&self.key("state")).await.map(drop)
    }

    /// The first answer to a question stands.
    pub(in crate::mcp) async fn answer(&self, key: &str, answer: &str) -> Result<(), StoreDown> {
        self.ledger.put_new(&self.key(&format!("answer:{key}")), answer.as_bytes(), self.ttl).await
    }

    pub(super) async fn answer_to(&self, key: &str) -> Result<Option<Vec<u8>>, StoreDown> {
        self.get(&format!("answer:{key}")).await
    }

    /// The entry stays, so that a reader with an older `state` does not show the question again.
    pub(super) async fn empty_answer(&self, key: &str) -> Result<(), StoreDown> {
        self.ledger.put(&self.key(&format!("answer:{key}")), [], LEASE).await
    }

    pub(super) async fn put_state(&self, stored: Vec<u8>) -> Result<(), StoreDown> {
        self.ledger.put(&self.key("state"), stored, self.ttl.max(LEASE)).await
    }

    pub(super) async fn put_end(&self, stored: std::sync::Arc<[u8]>) -> Result<(), StoreDown> {
        self.ledger.put_new(&self.key("end"), stored, self.ttl).await
    }

    pub(super) async fn renew_lease(&self) -> Result<(), StoreDown> {
        self.ledger.put(&self.key("lease"), [], LEASE).await
    }

    pub(super) async fn has(&self, entry: &str) -> Result<bool, StoreDown> {
        Ok(self.get(entry).await?.is_some())
    }

    /// An entry that cannot be removed expires.
    pub(super) async fn remove(&self, entry: &str) {
        let _ = self.ledger.take(&self.key(entry)).await;
    }

    async fn load(&self, entry: &str) -> Result<Option<Task>, StoreDown> {
        let Some(stored) = self.get(entry).await? else { return Ok(None) };
        lane::before_work_on(stored.len()).await;
        Ok(serde_json::from_slice(&stored).ok())
    }

    async fn get(&self, entry: &str) -> Result<Option<Vec<u8>>, StoreDown> {
        self.ledger.get(&self.key(entry)).await
    }

    fn key(&self, entry: &str) -> String {
        format!("{}:{entry}", self.prefix)
    }
}
