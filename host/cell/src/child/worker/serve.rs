//! Runs the calls that a worker is given.

use super::link::{Outbox, ServerLink};
use crate::child::channel::{Receiver, Sender};
use crate::child::frames::{Done, RunCall, ToWorker};
use crate::executor::LocalExecutor;
use crate::instance::prepare_next_instance;
use ahash::HashMap;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::AbortHandle;
use toolcell_core::lane::{self, SlowLane};
use toolcell_core::{
    CallScope, CellCall, Executor, Fault, FaultKind, GuestError, InstanceId, Policy, Returned, Usage, spin_before_sleep,
};

pub(super) struct Calls {
    executor: LocalExecutor,
    policy: Arc<Policy>,
    slow_lane: SlowLane,
    /// The server gives a cancelled call's slot to the next at once, while its cell may still be here.
    places: Semaphore,
    running: Mutex<HashMap<u64, (AbortHandle, Arc<ServerLink>)>>,
    #[cfg_attr(not(debug_assertions), expect(dead_code, reason = "release builds have no failpoints"))]
    failpoint: Option<String>,
}

/// Confirms a cancellation when the last of the call's work has been dropped, in whichever lane that is.
struct Running {
    calls: Arc<Calls>,
    link: Arc<ServerLink>,
    keep: Option<InstanceId>,
}

impl Calls {
    pub(super) fn new(
        executor: LocalExecutor,
        policy: Arc<Policy>,
        slow_lane: SlowLane,
        failpoint: Option<String>,
    ) -> Arc<Self> {
        let places = Semaphore::new(policy.limits().running_cells());
        Arc::new(Self { executor, policy, slow_lane, places, running: Mutex::default(), failpoint })
    }

    /// Ends when the server has closed the socket.
    pub(super) async fn serve(self: Arc<Self>, sender: Sender, receiver: Receiver) {
        let (frames, queue) = mpsc::unbounded_channel();
        tokio::spawn(sender.send_all(queue, std::time::Duration::MAX));
        let _ = tokio::spawn(self.take_frames(receiver, Outbox::new(frames))).await;
    }

    async fn take_frames(self: Arc<Self>, mut receiver: Receiver, outbox: Outbox) {
        // A thread that spins does not park, so it must see to the next instance here.
        let is_idle = || {
            let is_idle = self.running.lock().is_empty();
            if is_idle {
                prepare_next_instance();
            }
            is_idle
        };
        while let Ok((number, message)) = spin_before_sleep(receiver.receive(usize::MAX), is_idle).await {
            match message {
                ToWorker::Run(call) => self.start(number, call, &outbox),
                ToWorker::Answer { ticket, answer } => {
                    if let Some((_, link)) = self.running.lock().get(&number) {
                        link.deliver(ticket, answer);
                    }
                }
                ToWorker::Discard(instance) => self.executor.discard(instance),
                ToWorker::Cancel => {
                    let running = self.running.lock().remove(&number);
                    match running {
                        Some((task, _)) => task.abort(),
                        None => outbox.confirm_cancellation(number),
                    }
                }
            }
        }
    }

    fn start(self: &Arc<Self>, number: u64, mut call: Box<RunCall>, outbox: &Outbox) {
        let scope = CallScope::new(self.policy.clone(), call.caller.take().map(Into::into));
        scope.start_clock(call.time_left);
        let link = ServerLink::new(outbox.clone(), number, scope.memory.clone());
        let running = Running { calls: self.clone(), link: link.clone(), keep: call.keep };
        let work = Box::pin(async move {
            let Running { calls, link, keep } = &running;
            let returned = AssertUnwindSafe(calls.run(*call, &scope, link)).catch_unwind().await;
            let panicked = |_| Err(Fault::new(FaultKind::Host, "made its worker panic").into());
            let usage = Usage { peak_memory: scope.memory.peak(), ..scope.usage.take_usage() };
            let kept_size = keep.and_then(|instance| calls.executor.kept_size(instance));
            link.finish(Done { kept_size, ..Done::new(returned.unwrap_or_else(panicked), usage) });
        });
        let slow_lane = self.slow_lane.clone();
        // This runtime has one thread, so the task cannot end before it is on the list.
        let task = tokio::spawn(async move { slow_lane.run(work).await });
        self.running.lock().insert(number, (task.abort_handle(), link));
    }

    async fn run(&self, call: RunCall, scope: &Arc<CallScope>, link: &Arc<ServerLink>) -> Result<Returned, GuestError> {
        let RunCall { name, input, answers, keep, .. } = call;
        #[cfg(debug_assertions)]
        if let Some(returned) = super::mischief::obey(self.failpoint.as_deref(), &input, link).await {
            return Ok(returned);
        }
        // A server that rests holds no slot.
        let _place = if input.is_life_of_server() { None } else { Some(self.places.acquire().await) };
        let answers = answers.map(|answers| answers.0);
        let call = CellCall { name: &name, input: &input, answers, scope, services: link.clone(), keep };
        let mut work = self.executor.run(call);
        let reporting = poll_fn(|context| {
            let polled = work.as_mut().poll(context);
            if polled.is_pending() {
                link.report_memory();
            }
            polled
        });
        let returned = reporting.await?;
        // The server would end a worker whose frame is longer than this.
        let size = returned.heap_size();
        if size > Returned::max_size(scope.limits()) {
            return Err(Fault::too_much_output(scope.limits()).into());
        }
        lane::before_work_on(size).await;
        Ok(returned)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.link.silence();
        // A call that is no longer on the list has been cancelled.
        if self.calls.running.lock().remove(&self.link.call).is_none() {
            // The server's own discard may have come before the call had begun.
            self.keep.inspect(|instance| self.calls.executor.discard(*instance));
            self.link.outbox.confirm_cancellation(self.link.call);
        }
    }
}
