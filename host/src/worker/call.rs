//! One call in a worker, as the host sees it. The host checks the schemas, and serves what the guest asks for.

use super::connection::{Lease, Worker};
use super::frames::{FromWorker, Holdings, QUESTION_KINDS, Request, ToWorker};
use super::{RemoteCell, wire};
use crate::catalog::Item;
use crate::guest::{GuestCall, GuestError, Input, Kind, Level, RoundOutcome, Tool, serve_tool_request};
use crate::json::SharedText;
use crate::runtime::Charge;
use crate::runtime::lane::{self, LARGE};
use crate::sandbox::broker::{BrokerAnswer, BrokerRequest};
use crate::sandbox::{Fault, HttpBroker, Reservation, serve_store_request};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use std::sync::Arc;
use tokio::sync::Mutex;

/// What a request or an answer counts for beside its bytes, so that small ones are not free.
const OVERHEAD: usize = 512;

/// One entry into a guest in a worker.
pub struct WorkerCall<'a> {
    pub lease: &'a Lease,
    pub call: &'a GuestCall<'a>,
    pub item: &'a Item,
    pub kept: Option<&'a RemoteCell>,
}

impl WorkerCall<'_> {
    pub async fn run(&self, input: &Input) -> Result<RoundOutcome, GuestError> {
        let Self { call, item, .. } = self;
        let (Input::Tool(json), Some(tool)) = (input, item.tool()) else { return self.send(input).await };
        let outcome = match item.component.build.description.kind {
            Kind::Plain => self.send_unchecked(tool, json).await?,
            _ => {
                let arguments = tool.check_arguments(call, json.get()).await?;
                self.send(&Input::Tool(json.part(&arguments.json))).await?
            }
        };
        tool.check_outcome(call, &outcome).await?;
        Ok(outcome)
    }

    /// A plain component's arguments are checked by being decoded, before any of its code runs.
    async fn send_unchecked(&self, tool: &Tool, json: &SharedText) -> Result<RoundOutcome, GuestError> {
        match self.send(&Input::Tool(json.clone())).await {
            Err(GuestError::BadArguments(why)) => match tool.convert_arguments(self.call, json.get()).await? {
                Some(converted) => self.send(&Input::Tool(json.part(&converted.json))).await,
                None => Err(GuestError::BadArguments(why)),
            },
            outcome => outcome,
        }
    }

    async fn send(&self, input: &Input) -> Result<RoundOutcome, GuestError> {
        let Self { lease: Lease(worker), call, item, kept } = self;
        let (number, mut frames) = worker.open(call.scope);
        let mut remote = RemoteCall::new(worker, number, call);
        remote.start(item, input, kept.map(|kept| kept.number))?;
        loop {
            let delivery = tokio::select! {
                biased;
                Some((ticket, answer)) = remote.serving.next() => {
                    remote.answer(ticket, answer)?;
                    continue;
                }
                delivery = frames.recv() => delivery.ok_or_else(|| worker.loss())?,
            };
            let (bytes, _charge) = delivery?;
            lane::before_work_on(bytes.len()).await;
            let size = bytes.len();
            let frame = FromWorker::decode(&bytes).map_err(|why| worker.condemn(why))?;
            drop((bytes, _charge));
            if let FromWorker::Done(done) = frame {
                remote.is_done = true;
                // A call that never paused has not said what it held, and it must have fitted into the totals too.
                let fitted = remote.hold(Holdings { memory: done.peak_memory, files: 0 });
                drop(remote);
                kept.inspect(|kept| kept.resize(done.kept_size.map(|size| size.min(call.scope.limits().memory.0))));
                let ending = done.record(call.scope);
                fitted?;
                return ending.read(input, call.scope, size);
            }
            remote.take(frame, size)?;
        }
    }
}

/// Dropping it before the last frame cancels the call in the worker, and all that the host does for it.
struct RemoteCall<'a> {
    worker: &'a Worker,
    number: u64,
    call: &'a GuestCall<'a>,
    is_done: bool,
    /// These two pay for what the worker says that the cell holds.
    memory: Reservation,
    files: Vec<Charge>,
    /// The length of the request, of which the worker has a copy.
    request_size: usize,
    http: Option<HttpBroker>,
    /// A guest has one operation on the store open at a time. A worker must not crowd out others with more.
    store_turn: Arc<Mutex<()>>,
    serving: FuturesUnordered<BoxFuture<'a, (u32, BrokerAnswer)>>,
}

impl<'a> RemoteCall<'a> {
    fn new(worker: &'a Worker, number: u64, call: &'a GuestCall<'a>) -> Self {
        Self {
            worker,
            number,
            call,
            is_done: false,
            memory: call.scope.memory.empty_reservation(),
            files: Vec::new(),
            request_size: 0,
            http: None,
            store_turn: Arc::default(),
            serving: FuturesUnordered::new(),
        }
    }

    fn start(&mut self, item: &Item, input: &Input, keep: Option<u64>) -> Result<(), Fault> {
        let GuestCall { scope, context, answers, .. } = self.call;
        let needs_entry = item.component.build.description.kind == Kind::HttpServer;
        let request = Request {
            name: item.name().to_owned(),
            entry: needs_entry.then(|| serde_json::to_string(item.entry()).ok()).flatten(),
            input: input.clone(),
            caller: scope.caller.as_deref().map(String::from),
            time_left: scope.time_left(),
            answers: answers.as_ref().and_then(|answers| serde_json::to_string(answers).ok()),
            meta: context.as_ref().map(|context| context.meta()).unwrap_or_default(),
            keep,
            can_ask: QUESTION_KINDS.map(|kind| context.as_ref().is_some_and(|context| context.can_ask(kind))),
        };
        let frame = wire::encode(self.number, &ToWorker::Call(Box::new(request)));
        let charge = (frame.len() > LARGE).then(|| scope.memory.charge_totals(frame.len())).transpose()?;
        self.request_size = frame.len();
        self.worker.update_paid(0, self.request_size);
        self.worker.send(frame, charge);
        Ok(())
    }

    fn take(&mut self, frame: FromWorker, size: usize) -> Result<(), Fault> {
        match (frame, &self.call.context) {
            (FromWorker::Holds(holdings), _) => self.hold(holdings)?,
            (FromWorker::Ask { ticket, request }, _) => self.serve(ticket, request, size)?,
            (FromWorker::Progress { done, total, message }, Some(client)) => {
                client.progress(done, total, message.as_deref())
            }
            (FromWorker::Log { level, json }, Some(client)) => {
                let (level, _) =
                    Level::NAMED.get(usize::from(level)).ok_or_else(|| self.worker.condemn("made up a log level"))?;
                client.log(*level, &json);
            }
            (FromWorker::ListChanged(feature), Some(client)) => client.list_changed(&feature),
            (FromWorker::ResourceUpdated(uri), Some(client)) => client.resource_updated(&uri),
            (FromWorker::Done(_), _) | (_, None) => {}
        }
        Ok(())
    }

    fn hold(&mut self, holdings: Holdings) -> Result<(), Fault> {
        let before = self.memory.bytes();
        self.memory.shrink(before.saturating_sub(holdings.memory));
        let grown = self.memory.grow(holdings.memory - self.memory.bytes());
        self.worker.update_paid(before, self.memory.bytes());
        grown?;
        let files = holdings.files.min(self.call.scope.limits().max_handles.0);
        self.files.truncate(files);
        while self.files.len() < files {
            self.files.push(self.call.scope.charge_descriptor()?);
        }
        Ok(())
    }

    /// A guest waits for each answer, so it has a few requests open for each of its handles at most.
    fn serve(&mut self, ticket: u32, request: BrokerRequest, size: usize) -> Result<(), Fault> {
        let scope = self.call.scope;
        if self.serving.len() > 4 * scope.limits().max_handles.0 {
            return Err(self.worker.condemn("asked for more at once than a guest can"));
        }
        let charge = scope.memory.charge_totals(size + OVERHEAD)?;
        let answer = match request {
            BrokerRequest::Http(number, step) => {
                let step = self.http.get_or_insert_with(|| HttpBroker::new(scope.clone())).serve(number, step);
                step.map(|answer| BrokerAnswer::Http(answer.map_err(Into::into))).boxed()
            }
            BrokerRequest::Store { bucket, key, operation } => {
                let turn = self.store_turn.clone();
                Box::pin(async move {
                    let _turn = turn.lock().await;
                    BrokerAnswer::Store(serve_store_request(scope, bucket, key, operation).await)
                })
            }
            BrokerRequest::Tools(request) => {
                serve_tool_request(scope, self.call.nested_calls.as_deref(), request).map(BrokerAnswer::Tools).boxed()
            }
        };
        self.serving.push(Box::pin(answer.map(move |answer| {
            drop(charge);
            (ticket, answer)
        })));
        Ok(())
    }

    /// An answer is paid for until it is written, so a worker that does not read cannot make them pile up.
    fn answer(&self, ticket: u32, answer: BrokerAnswer) -> Result<(), Fault> {
        let frame = wire::encode(self.number, &ToWorker::Answer { ticket, answer });
        let charge = self.call.scope.memory.charge_totals(frame.len() + OVERHEAD)?;
        self.worker.send(frame, Some(charge));
        Ok(())
    }
}

impl Drop for RemoteCall<'_> {
    fn drop(&mut self) {
        self.worker.update_paid(self.request_size + self.memory.bytes(), 0);
        self.worker.close(self.number, self.is_done);
    }
}
