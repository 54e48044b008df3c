//! Keeps long work away from the threads that answer requests.
//!
//! A request starts on the thread that read it, since most finish there in microseconds. One that
//! turns out long moves, mid-flight, to the threads of the slow lane. The kernel lets pings and
//! short calls interrupt those, however many guests spin.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

/// Work on more bytes than this is long.
pub const LARGE: usize = 64 * 1024;

thread_local! {
    static STEPPED_ASIDE: Cell<bool> = const { Cell::new(false) };
}

/// Yields, and moves the current request to the slow lane if it is not there yet.
pub async fn step_aside() {
    STEPPED_ASIDE.set(true);
    tokio::task::yield_now().await;
}

/// Steps aside before work on `bytes` bytes, if that is a lot.
pub async fn before_work_on(bytes: usize) {
    if bytes > LARGE {
        step_aside().await;
    }
}

/// The threads that long work moves to.
#[derive(Clone)]
pub struct SlowLane(Handle);

impl SlowLane {
    /// The lane, and the runtime that its owner must shut down. Its threads call `when_idle` before they sleep.
    pub fn start(when_idle: impl Fn() + Send + Sync + 'static) -> std::io::Result<(Self, Runtime)> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(crate::system::cores())
            .thread_name("slow-lane")
            .on_thread_start(super::scheduling::mark_as_long_running)
            .on_thread_park(move || {
                when_idle();
                super::idle::run_idle_hook();
            })
            .enable_all()
            .build()?;
        Ok((Self(runtime.handle().clone()), runtime))
    }

    /// Runs `work` here until it steps aside. Dropping the future stops the work in either lane.
    ///
    /// It gives `None` if the lane is shut down first.
    pub async fn run<F: Future<Output: Send> + Send + 'static>(&self, mut work: Pin<Box<F>>) -> Option<F::Output> {
        let finished = poll_fn(|context| {
            STEPPED_ASIDE.set(false);
            match work.as_mut().poll(context) {
                Poll::Pending if STEPPED_ASIDE.replace(false) => Poll::Ready(None),
                polled => polled.map(Some),
            }
        });
        if let Some(output) = finished.await {
            return Some(output);
        }
        match AbortOnDropHandle::new(self.0.spawn(work)).await.map_err(|error| error.try_into_panic()) {
            Ok(output) => Some(output),
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => None,
        }
    }
}
