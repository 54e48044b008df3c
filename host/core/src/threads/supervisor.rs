//! The owner of every background task and thread.

use futures_util::FutureExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio_util::sync::CancellationToken;

/// Tells the server to stop, on a signal or when background work dies.
#[derive(Clone, Default)]
pub struct Supervisor(Arc<State>);

#[derive(Default)]
struct State {
    stop: CancellationToken,
    /// Every request checks this, and asking the token would take a lock.
    is_stopping: AtomicBool,
    failed: AtomicBool,
}

impl Supervisor {
    /// Runs `task` until its runtime shuts down.
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let this = self.clone();
        tokio::spawn(async move {
            if AssertUnwindSafe(task).catch_unwind().await.is_err() {
                this.fail(name, "it panicked");
            }
        });
    }

    /// Runs `work` on a thread of its own.
    pub fn thread(
        &self,
        name: &'static str,
        work: impl FnOnce() -> anyhow::Result<()> + Send + 'static,
    ) -> std::io::Result<std::thread::JoinHandle<()>> {
        let this = self.clone();
        std::thread::Builder::new().name(name.into()).spawn(move || match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => this.fail(name, &format!("{error:#}")),
            Err(_) => this.fail(name, "it panicked"),
        })
    }

    pub fn stop(&self) {
        self.0.is_stopping.store(true, Ordering::SeqCst);
        self.0.stop.cancel();
    }

    pub fn is_stopping(&self) -> bool {
        self.0.is_stopping.load(Ordering::SeqCst)
    }

    pub async fn stopping(&self) {
        // Each poll takes the token's lock. A child token has a lock of its own, which no other thread wants.
        self.0.stop.child_token().cancelled().await;
    }

    pub fn has_failed(&self) -> bool {
        self.0.failed.load(Ordering::Relaxed)
    }

    fn fail(&self, name: &str, why: &str) {
        tracing::error!("stopping, because the background task `{name}` died: {why}");
        self.0.failed.store(true, Ordering::Relaxed);
        self.stop();
    }
}
