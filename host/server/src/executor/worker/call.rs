//! One call in a worker, as the server sees it. It hands what the worker asks for to the call's services.

use super::connection::{UNREADABLE, Worker};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use std::pin::pin;
use std::time::Duration;
use toolcell_cell::EngineKind;
use toolcell_cell::child::channel;
use toolcell_cell::child::frames::{Done, FRAME_OVERHEAD, FromWorker, RunCall, ToWorker};
use toolcell_core::json::AsJson;
use toolcell_core::lane::{self, LARGE};
use toolcell_core::services::{Answer, Request};
use toolcell_core::{
    CallScope, CellCall, Denial, Executor, Fault, FaultKind, GuestError, InstanceId, PRINTED_TAIL, Remedy, Reservation,
    Returned, spin_before_sleep, text,
};

/// A worker keeps the deadline itself, and then says what the guest had printed. The server waits this long for that.
const GRACE: Duration = Duration::from_millis(250);

impl Executor for Worker {
    fn run<'a>(&'a self, call: CellCall<'a>) -> BoxFuture<'a, Result<Returned, GuestError>> {
        if call.input.is_life_of_server() {
            return Box::pin(async move { RemoteCall::run(self, &call).await });
        }
        Box::pin(async move { call.scope.within_deadline_and(GRACE, pin!(RemoteCall::run(self, &call))).await })
    }

    fn kept_size(&self, instance: InstanceId) -> Option<usize> {
        self.size_of_kept(instance)
    }

    fn discard(&self, instance: InstanceId) {
        self.note_kept(instance, None);
        self.send(channel::encode(&(0_u64, ToWorker::Discard(instance))), None);
    }
}

/// Dropping it before the last frame cancels the call in the worker, and all that the server does for it.
struct RemoteCall<'a> {
    worker: &'a Worker,
    number: u64,
    call: &'a CellCall<'a>,
    is_done: bool,
    /// Pays for what the worker says that the cell holds.
    memory: Reservation,
    /// The length of the request, of which the worker has a copy.
    request_size: usize,
    serving: FuturesUnordered<BoxFuture<'static, (u32, Option<Answer>)>>,
}

impl<'a> RemoteCall<'a> {
    async fn run(worker: &'a Worker, call: &'a CellCall<'a>) -> Result<Returned, GuestError> {
        let (number, mut frames) = worker.open(call.scope);
        let memory = call.scope.memory.empty_reservation();
        let mut this =
            Self { worker, number, call, is_done: false, memory, request_size: 0, serving: Default::default() };
        this.start()?;
        let mut is_first = true;
        loop {
            let delivery = tokio::select! {
                biased;
                Some((ticket, answer)) = this.serving.next() => {
                    answer.map_or(Ok(()), |answer| this.answer(ticket, answer))?;
                    continue;
                }
                delivery = spin_before_sleep(frames.recv(), || is_first && worker.has_one_call()) => {
                    delivery.ok_or_else(|| worker.loss())?
                }
            };
            is_first = false;
            let (frame, _charge) = delivery?;
            lane::before_work_on(frame.len()).await;
            match FromWorker::decode(&frame).ok_or_else(|| worker.condemn(UNREADABLE))? {
                FromWorker::Holds(bytes) => this.hold(bytes)?,
                FromWorker::Notice(notice) => call.services.notify(notice),
                FromWorker::Request { ticket, request } => this.serve(ticket, request, frame.len())?,
                FromWorker::Done(done) => return this.finish(*done),
            }
        }
    }

    fn start(&mut self) -> Result<(), Fault> {
        let CellCall { name, input, answers, scope, keep, .. } = self.call;
        let run = RunCall {
            name: (*name).to_owned(),
            input: (*input).clone(),
            caller: scope.caller.as_deref().map(String::from),
            time_left: scope.time_left(),
            answers: answers.clone().map(AsJson),
            keep: *keep,
        };
        let frame = channel::encode(&(self.number, ToWorker::Run(Box::new(run))));
        let charge = (frame.len() > LARGE).then(|| scope.memory.charge_totals(frame.len())).transpose()?;
        if let Some(instance) = keep.filter(|_| input.is_life_of_server()) {
            self.worker.note_kept(instance, Some(0));
        }
        self.request_size = frame.len();
        self.worker.update_paid(0, self.request_size);
        self.worker.send(frame, charge);
        Ok(())
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Fault> {
        let before = self.memory.bytes();
        self.memory.shrink(before.saturating_sub(bytes));
        let grown = self.memory.grow(bytes - self.memory.bytes());
        self.worker.update_paid(before, self.memory.bytes());
        grown
    }

    /// A guest waits for each answer, so it has a few requests open for each of its handles at most.
    fn serve(&mut self, ticket: u32, request: Request, size: usize) -> Result<(), Fault> {
        let scope = self.call.scope;
        if self.serving.len() > 4 * scope.limits().max_handles.0 {
            return Err(match self.worker.engine {
                // A guest of WASI 0.3 can cancel its wait and ask again, so this need not be its worker's doing.
                EngineKind::Async => Fault::limit(
                    FaultKind::Resource,
                    "had too many requests open for",
                    scope.limits().max_handles,
                    "max-handles",
                ),
                _ => self.worker.condemn("asked for more at once than a guest can"),
            });
        }
        let charge = scope.memory.charge_totals(size + FRAME_OVERHEAD)?;
        self.serving.push(Box::pin(self.call.services.request(request).map(move |answer| {
            drop(charge);
            (ticket, answer)
        })));
        Ok(())
    }

    /// An answer is paid for until it is written, so a worker that does not read cannot make them pile up.
    fn answer(&self, ticket: u32, answer: Answer) -> Result<(), Fault> {
        let frame = channel::encode(&(self.number, ToWorker::Answer { ticket, answer }));
        let charge = self.call.scope.memory.charge_totals(frame.len() + FRAME_OVERHEAD)?;
        self.worker.send(frame, Some(charge));
        Ok(())
    }

    fn finish(mut self, done: Done) -> Result<Returned, GuestError> {
        self.is_done = true;
        let scope = self.call.scope;
        // A call that never paused has not said what it held, and it must have fitted into the totals too.
        let fitted = self.hold(done.peak_memory);
        if let Some(instance) = self.call.keep {
            self.worker.note_kept(instance, done.kept_size.map(|size| size.min(scope.limits().memory.0)));
        }
        let returned = read_last_frame(done, scope);
        fitted?;
        returned
    }
}

impl Drop for RemoteCall<'_> {
    fn drop(&mut self) {
        self.worker.update_paid(self.request_size + self.memory.bytes(), 0);
        self.worker.close(self.number, self.is_done);
    }
}

/// Puts the worker's account of the call on record. Each text is cut to the length that an honest worker keeps.
pub fn read_last_frame(done: Done, scope: &CallScope) -> Result<Returned, GuestError> {
    for Denial { request, remedy } in done.denials.0 {
        let remedy = match remedy {
            Remedy::Offer(lacking) => Remedy::offer(lacking),
            Remedy::Grant(line) => Remedy::Grant(text::line(&line, 1000)),
            Remedy::Never(why) => Remedy::Never(text::line(&why, 1000)),
        };
        scope.usage.deny(text::line(&request, 1000), remedy);
    }
    // A byte that is no UTF-8 has become three.
    let tail = |printed: String| printed[..printed.floor_char_boundary(4 * PRINTED_TAIL)].to_owned();
    scope.usage.keep_printed(tail(done.stdout), tail(done.stderr));
    done.returned.map_err(|error| match error {
        GuestError::BadArguments(why) => GuestError::BadArguments(text::line(&why, 4000)),
        GuestError::InstanceGone => GuestError::InstanceGone,
        GuestError::Fault(Fault { kind, message, backtrace }) => {
            let backtrace = backtrace.0.iter().map(|frame| text::line(frame, 300)).collect();
            Fault { backtrace, ..Fault::new(kind, &message[..message.floor_char_boundary(16 * 1024)]) }.into()
        }
    })
}
