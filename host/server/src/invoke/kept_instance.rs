//! One instance that is kept between calls. However it comes to be discarded, its caller and the log are told.

use crate::catalog::OwnLists;
use crate::outcome::Complete;
use crate::servers::RunningServer;
use crate::services::InstanceFiles;
use indexmap::IndexMap;
use parking_lot::Mutex;
use std::sync::Arc;
use toolcell_core::{ComponentName, Executor, InstanceId, ServerInput};

/// Callers come and go without end, so the oldest losses that nobody has come back for are forgotten.
const MAX_LOSSES: usize = 16 * 1024;

/// A component and one of its callers.
pub(super) type Owner = (ComponentName, Option<Arc<str>>);

/// For each owner that has not been told yet, why its instance was discarded.
#[derive(Default)]
pub(super) struct Losses(Mutex<IndexMap<Owner, &'static str>>);

/// Dropping it discards the instance, as happens when its call is cancelled.
pub(super) struct KeptInstance {
    pub(super) owner: Owner,
    pub(super) id: InstanceId,
    pub(super) files: Arc<InstanceFiles>,
    /// The next four are for a server on stdio.
    pub(super) server: Option<RunningServer>,
    /// The answers to its questions name it by this.
    pub(super) mark: String,
    pub(super) is_for_one_call: bool,
    pub(super) own_lists: tokio::sync::Mutex<Option<Arc<OwnLists>>>,
    pub(super) executor: Arc<dyn Executor>,
    losses: Arc<Losses>,
    /// Whether it has come through a call, so that there is something to lose.
    has_state: bool,
}

impl KeptInstance {
    pub(super) fn new(owner: Owner, executor: Arc<dyn Executor>, losses: Arc<Losses>) -> Self {
        Self {
            owner,
            id: InstanceId::unused(),
            files: Arc::default(),
            server: None,
            mark: String::new(),
            is_for_one_call: false,
            own_lists: Default::default(),
            executor,
            losses,
            has_state: false,
        }
    }

    pub(super) fn is_in(&self, executor: &Arc<dyn Executor>) -> bool {
        Arc::ptr_eq(&self.executor, executor)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.executor.kept_size(self.id).is_none()
    }

    /// The size of its memory after a call, if the executor has it.
    pub(super) fn measure(&mut self) -> Option<usize> {
        let size = self.executor.kept_size(self.id);
        self.has_state |= size.is_some() && !self.is_for_one_call;
        size
    }

    pub(super) fn tell_of_earlier_loss(&self, result: &mut Complete) {
        let Some(why) = self.losses.0.lock().shift_remove(&self.owner) else { return };
        let note =
            format!("`{}` has lost the state of its earlier calls and has started anew, as {why}.", self.owner.0);
        if result.content.is_some() {
            result.push_text(note.clone());
        }
        let meta = result.members.entry("_meta").or_insert_with(|| serde_json::json!({}));
        meta.as_object_mut().map(|meta| meta.insert("toolcell/state-lost".into(), note.into()));
    }

    /// `why` completes a sentence that ends in "as".
    pub(super) fn discard(self, why: &'static str) {
        drop(self.give_up(why));
    }

    /// Lets a server see the end of its input first. Its caller is told of no loss.
    pub(super) async fn stop(mut self) {
        self.has_state = false;
        if let Some(server) = &self.server {
            let _ = server.ask(ServerInput::Stop).await;
        }
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }

    /// Discards it too, and leaves the teardown to whoever drops what this returns.
    pub(super) fn give_up(mut self, why: &'static str) -> Self {
        self.note_loss(why);
        self
    }

    fn note_loss(&mut self, why: &'static str) {
        if !std::mem::take(&mut self.has_state) {
            return;
        }
        let (component, caller) = (self.owner.0.as_str(), self.owner.1.as_deref());
        tracing::info!(parent: None, component, caller, "a kept instance is discarded, as {why}");
        let losses = &mut *self.losses.0.lock();
        if losses.len() >= MAX_LOSSES {
            losses.drain(..MAX_LOSSES / 2);
        }
        losses.insert(self.owner.clone(), why);
    }
}

impl Drop for KeptInstance {
    fn drop(&mut self) {
        self.note_loss("its last call was cancelled");
        drop(self.server.take());
        self.executor.discard(self.id);
    }
}
