//! Runs the calls that a worker is given, each in a fresh cell or in the kept one that the host names.

use super::link::{HostLink, Outbox};
use crate::guest::{Entry, GuestCall, GuestError, GuestHost, Input, KeptCell, Program, RelayedOutcome, Tool};
use crate::runtime::lane::{self, SlowLane};
use crate::sandbox::{CallScope, Fault, FaultKind, Policy, Usage};
use crate::telemetry::SpanHandle;
use crate::worker::frames::{Done, Request, ToWorker, WorkerOutcome};
use crate::worker::wire;
use ahash::HashMap;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use tokio::io::{AsyncBufRead, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::AbortHandle;

pub(super) struct Cells {
    host: Arc<GuestHost>,
    program: Program,
    policy: Arc<Policy>,
    slow_lane: SlowLane,
    /// The host gives a cancelled call's slot to the next at once, while its cell may still be here.
    places: Semaphore,
    kept: Mutex<HashMap<u64, Arc<KeptCell>>>,
    running: Mutex<HashMap<u64, (AbortHandle, Arc<HostLink>)>>,
    #[cfg_attr(not(debug_assertions), expect(dead_code, reason = "release builds have no failpoints"))]
    failpoint: Option<String>,
}

/// Confirms a cancellation when the last of the call's work has been dropped, in whichever lane that is.
struct Running {
    cells: Arc<Cells>,
    link: Arc<HostLink>,
}

impl Cells {
    pub(super) fn new(
        host: Arc<GuestHost>,
        program: Program,
        policy: Arc<Policy>,
        slow_lane: SlowLane,
        failpoint: Option<String>,
    ) -> Arc<Self> {
        let places = Semaphore::new(policy.limits().running_cells());
        Arc::new(Self {
            host,
            program,
            policy,
            slow_lane,
            places,
            kept: Mutex::default(),
            running: Mutex::default(),
            failpoint,
        })
    }

    /// Ends when the host has closed the socket.
    pub(super) async fn serve(self: Arc<Self>, socket: UnixStream) {
        let (input, output) = socket.into_split();
        let (frames, queue) = mpsc::unbounded_channel();
        tokio::spawn(wire::write_all(output, queue));
        let _ =
            tokio::spawn(self.take_frames(BufReader::with_capacity(wire::BUFFER, input), Outbox::new(frames))).await;
    }

    async fn take_frames(self: Arc<Self>, mut input: impl AsyncBufRead + Unpin, outbox: Outbox) -> anyhow::Result<()> {
        loop {
            let (number, length) = wire::read_header(&mut input).await?;
            match postcard::from_bytes(&wire::read_body(&mut input, length).await?)? {
                ToWorker::Call(request) => self.start(number, request, &outbox),
                ToWorker::Answer { ticket, answer } => {
                    if let Some((_, link)) = self.running.lock().get(&number) {
                        link.deliver(ticket, answer);
                    }
                }
                ToWorker::Discard => drop(self.kept.lock().remove(&number)),
                ToWorker::Cancel => {
                    let running = self.running.lock().remove(&number);
                    match running {
                        Some((task, _)) => task.abort(),
                        None => confirm_cancellation(&outbox, number),
                    }
                }
            }
        }
    }

    fn start(self: &Arc<Self>, number: u64, mut request: Box<Request>, outbox: &Outbox) {
        let link = HostLink::new(outbox.clone(), number, std::mem::take(&mut request.meta), request.can_ask);
        let running = Running { cells: self.clone(), link: link.clone() };
        let kept = request.keep.map(|number| self.kept.lock().entry(number).or_default().clone());
        let slow_lane = self.slow_lane.clone();
        let work = Box::pin(async move {
            let Running { cells, link } = &running;
            let done = AssertUnwindSafe(cells.run(*request, link, kept.as_deref())).catch_unwind().await;
            let panicked = || {
                Done::new(
                    WorkerOutcome::of_fault(Fault::new(FaultKind::Host, "made its worker panic")),
                    Usage::default(),
                )
            };
            link.finish(done.unwrap_or_else(|_| panicked()));
        });
        // This runtime has one thread, so the task cannot end before it is on the list.
        let task = tokio::spawn(async move { slow_lane.run(work).await });
        self.running.lock().insert(number, (task.abort_handle(), link));
    }

    async fn run(&self, request: Request, link: &Arc<HostLink>, kept: Option<&KeptCell>) -> Done {
        #[cfg(debug_assertions)]
        if let Some(ending) = super::mischief::obey(self.failpoint.as_deref(), &request.input, link).await {
            return Done::new(ending, Usage::default());
        }
        let Request { name, entry, input, caller, time_left, answers, .. } = request;
        let scope = CallScope::with_broker(
            self.policy.clone(),
            caller.map(Into::into),
            SpanHandle::default(),
            Some(link.clone()),
        );
        link.scope.get_or_init(|| Arc::downgrade(&scope));
        let mut entry: Entry = entry.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        if !matches!(input, Input::Tool(_)) {
            entry.insert("name".into(), name.as_str().into());
        }
        let tool = Tool::checked_elsewhere(name, entry);
        let answers = answers.and_then(|json| serde_json::from_str(&json).ok());
        let call = GuestCall { context: Some(link.clone()), answers, kept, ..self.host.new_call(&scope) };
        let outcome = {
            let mut work = pin!(async {
                let _place = self.places.acquire().await;
                self.program.call(&call, &tool.entry, Some(&tool), &input).await
            });
            let reporting = poll_fn(|context| {
                let polled = work.as_mut().poll(context);
                if polled.is_pending() {
                    link.report_holdings();
                }
                polled
            });
            scope.within(time_left, pin!(reporting)).await
        };
        let ending = match outcome {
            Ok(outcome) => {
                lane::before_work_on(scope.memory.used()).await;
                WorkerOutcome::Outcome(RelayedOutcome::of(outcome, &input))
            }
            Err(GuestError::BadArguments(why)) => WorkerOutcome::BadArguments(why),
            Err(GuestError::Fault(fault)) => WorkerOutcome::of_fault(fault),
        };
        let usage = Usage { peak_memory: scope.memory.peak(), ..scope.access.take_usage() };
        Done { kept_size: kept.and_then(KeptCell::size), ..Done::new(ending, usage) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.link.silence();
        // A call that is no longer on the list has been cancelled.
        if self.cells.running.lock().remove(&self.link.call).is_none() {
            confirm_cancellation(&self.link.outbox, self.link.call);
        }
    }
}

/// The confirmation is an empty frame.
fn confirm_cancellation(outbox: &Outbox, call: u64) {
    let _ = outbox.frames.send((wire::encode(call, &()), None));
}
