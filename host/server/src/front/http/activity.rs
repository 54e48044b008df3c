//! Whether a connection is idle, sending a request's head, or being answered, and how long it may stay so.
//!
//! hyper has one time limit for the first two together. It takes its timer from us, so the timer is where they part.

use crate::config::Http;
use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::time::{Instant, Sleep};

pub(super) struct Activity {
    phase: Mutex<Phase>,
    eviction: AtomicWaker,
    header_timeout: Duration,
    idle_timeout: Duration,
}

#[derive(Clone, Copy)]
enum Phase {
    /// A new connection starts here, so one that never says anything gets the short limit.
    SendingHead {
        since: Instant,
    },
    BeingAnswered,
    Idle {
        since: Instant,
    },
    Evicted,
}

impl Activity {
    pub(super) fn new(settings: &Http) -> Arc<Self> {
        Arc::new(Self {
            phase: Mutex::new(Phase::SendingHead { since: Instant::now() }),
            eviction: AtomicWaker::new(),
            header_timeout: settings.header_timeout.0,
            idle_timeout: settings.idle_timeout.0,
        })
    }

    pub(super) fn idle_since(&self) -> Option<Instant> {
        if let Phase::Idle { since } = *self.phase.lock() { Some(since) } else { None }
    }

    /// Closes the connection if it is still idle.
    pub(super) fn evict(&self) {
        self.leave_idle(|| Phase::Evicted);
        self.eviction.wake();
    }

    pub(super) fn received_bytes(&self) {
        self.leave_idle(|| Phase::SendingHead { since: Instant::now() });
    }

    pub(super) fn received_head(&self) {
        *self.phase.lock() = Phase::BeingAnswered;
    }

    fn awaits_head(&self) {
        let phase = &mut *self.phase.lock();
        if let Phase::BeingAnswered = phase {
            *phase = Phase::Idle { since: Instant::now() };
        }
    }

    fn leave_idle(&self, next: impl FnOnce() -> Phase) {
        let phase = &mut *self.phase.lock();
        if let Phase::Idle { .. } = phase {
            *phase = next();
        }
    }
}

/// hyper sets this each time that it begins to wait for a head, and uses it for nothing else.
pub(super) struct HeadTimer(pub(super) Arc<Activity>);

impl hyper::rt::Timer for HeadTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.0.awaits_head();
        Box::pin(HeadDeadline { activity: self.0.clone(), sleep: Box::pin(tokio::time::sleep(duration)) })
    }

    fn sleep_until(&self, _: std::time::Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep(self.0.header_timeout)
    }

    fn reset(&self, _: &mut Pin<Box<dyn hyper::rt::Sleep>>, _: std::time::Instant) {
        self.0.awaits_head();
    }
}

struct HeadDeadline {
    activity: Arc<Activity>,
    sleep: Pin<Box<Sleep>>,
}

impl hyper::rt::Sleep for HeadDeadline {}

impl Future for HeadDeadline {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let Self { activity, sleep } = self.get_mut();
        activity.eviction.register(context.waker());
        let deadline = match *activity.phase.lock() {
            Phase::SendingHead { since } => since + activity.header_timeout,
            Phase::Idle { since } => since + activity.idle_timeout,
            Phase::BeingAnswered => return Poll::Pending,
            Phase::Evicted => return Poll::Ready(()),
        };
        // A timer that is set too early is left to ring, so that a busy connection does not set one for each request.
        if sleep.deadline() > deadline {
            sleep.as_mut().reset(deadline);
        }
        loop {
            ready!(sleep.as_mut().poll(context));
            if sleep.deadline() == deadline {
                return Poll::Ready(());
            }
            sleep.as_mut().reset(deadline);
        }
    }
}
