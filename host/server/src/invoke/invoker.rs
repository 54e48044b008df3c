//! The way of a call.

use super::admission::{Admission, Busy};
use super::arrivals::Arrivals;
use super::follow_up::{FollowUps, OpenQuestions};
use super::kept::KeptInstances;
use super::metrics::{Gauges, Metrics};
use super::nested::{Invoke, Nested};
use super::rate::CallerRates;
use super::record::Record;
use super::round::Round;
use super::server_instances::ServerInstances;
use super::summary::Ending;
use super::trail::Line;
use super::{
    Approval, Arrival, Asked, Call, CallError, CallInfo, CallOutcome, Finished, Parent, Trail, approval, questions,
    result_check,
};
use crate::catalog::{Builder, Catalog, Component};
use crate::config::Caller;
use crate::executor::{Eviction, Executors};
use crate::outcome::RoundOutcome;
use crate::schema::CheckerPool;
use crate::servers::ServerStarter;
use crate::services::{Ledger, NestedCalls, RoundServices, SharedServices};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either};
use parking_lot::Mutex;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolcell_cell::Kind;
use toolcell_core::{Answers, CallScope, GuestError, ServerInput, Supervisor, Totals, Usage};
use tracing::{Instrument, Span};

/// File operations that a guest has begun may take this long after its deadline. A mount can stall for good.
const FILE_GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Invoker {
    catalog: Catalog,
    rates: CallerRates,
    admission: Arc<Admission>,
    arrivals: Arrivals,
    pub(super) executors: Arc<Executors>,
    pub(super) checkers: Arc<CheckerPool>,
    services: Arc<SharedServices>,
    totals: Arc<Totals>,
    kept: Arc<KeptInstances>,
    pub(super) servers: Arc<ServerInstances>,
    pub(super) follow_ups: FollowUps,
    metrics: Option<Metrics>,
    trail: Trail,
}

impl Invoke for Invoker {
    fn invoke_nested(self: Arc<Self>, call: Call) -> BoxFuture<'static, Finished> {
        Box::pin(async move { self.invoke(call).await })
    }

    fn charge_rate(&self, caller: &Caller) -> Result<(), CallError> {
        Invoker::charge_rate(self, caller)
    }
}

impl Invoker {
    pub(crate) fn start(
        catalog: Catalog,
        builder: &Builder,
        (executors, starter): (Arc<Executors>, ServerStarter),
        totals: Arc<Totals>,
        trail: Trail,
        supervisor: &Supervisor,
    ) -> Arc<Self> {
        let mut configs = catalog.configs();
        let config = configs.borrow_and_update().clone();
        let services = starter.services.clone();
        let follower = services.clone();
        supervisor.spawn("services", async move {
            while configs.changed().await.is_ok() {
                follower.follow(&configs.borrow_and_update());
            }
        });
        let limits = &config.limits;
        let kept = KeptInstances::new(limits.max_kept, &totals);
        let servers = Arc::new(ServerInstances::new(kept.clone(), starter, catalog.views.clone()));
        Arc::new(Self {
            follow_ups: FollowUps::new(limits.max_kept, executors.clone(), servers.clone()),
            servers,
            kept,
            checkers: CheckerPool::new(builder.launcher.clone(), supervisor.clone()),
            executors,
            rates: CallerRates::new(limits.caller_rate),
            admission: Admission::new(limits),
            arrivals: Arrivals::default(),
            metrics: config.listener.is_some().then(Metrics::new),
            catalog,
            services,
            totals,
            trail,
        })
    }

    /// Numbers a request as it is received, if there is any kept instance that it could be for.
    pub(crate) fn note_arrival(&self, caller: &Caller) -> Option<Arrival> {
        self.catalog.may_keep_instances().then(|| self.arrivals.next(caller.id.clone()))
    }

    /// Dropping the future cancels the call. All its work stops, and it is recorded as cancelled.
    pub(crate) fn invoke(self: &Arc<Self>, mut call: Call) -> impl Future<Output = Finished> {
        let span = span_of(&call.info);
        let work = async move {
            let arrival = call.arrival.take();
            let Some(mut record) = self.open_record(&call.info, self.metrics.as_ref()).await else {
                return Finished { outcome: Err(CallError::Unrecorded), usage: Usage::default() };
            };
            let outcome = match self.authorize(&call.info) {
                Ok(()) => self.play_rounds(&call, arrival, &record).await,
                Err(refusal) => Err(refusal),
            };
            let usage = record.close(&outcome);
            Finished { outcome: record.written().await.and(outcome), usage }
        };
        work.instrument(span)
    }

    /// Counts and records a request that is too malformed to become a [`Call`].
    ///
    /// An error here must be reported in place of the request's flaw, which could give away that the item exists.
    pub(crate) async fn reject(&self, info: CallInfo) -> Result<(), CallError> {
        let work = async {
            let mut record = self.open_record(&info, self.metrics.as_ref()).await.ok_or(CallError::Unrecorded)?;
            let authorized = self.authorize(&info);
            record.close_as(authorized.as_ref().map_or_else(Ending::of_error, |()| Ending::Invalid));
            record.written().await.and(authorized)
        };
        work.instrument(span_of(&info)).await
    }

    /// Charges and records a search, which enters no guest. `is_valid` says whether its arguments could be read.
    pub(crate) async fn search<T>(
        &self,
        caller: &Caller,
        (arguments, is_valid): (Option<&str>, bool),
        search: impl Future<Output = T>,
    ) -> Result<T, CallError> {
        let (started, place) = (Instant::now(), self.trail.reserve().await.ok_or(CallError::Unrecorded)?);
        let found = match self.charge_rate(caller) {
            Ok(()) => Ok(search.await),
            Err(refusal) => Err(refusal),
        };
        let ending =
            found.as_ref().map_or_else(Ending::of_error, |_| if is_valid { Ending::Ok } else { Ending::Invalid });
        if let Some(receipt) = place.write(|| Line::of_search(caller, ending, started.elapsed()), arguments) {
            receipt.await.map_err(|_| CallError::Unrecorded)?;
        }
        found
    }

    pub(crate) fn ledger(&self) -> Ledger {
        self.services.ledger()
    }

    /// A search counts too, and so does a call of what does not exist, or the rate would tell it from a forbidden one.
    pub(crate) fn charge_rate(&self, caller: &Caller) -> Result<(), CallError> {
        self.rates.admit(&caller.id).map_err(|(rate, wait)| CallError::Throttled(rate, wait))
    }

    pub(crate) async fn wait_for_pending_work(&self) {
        self.follow_ups.wait().await;
    }

    pub(crate) async fn stop_servers(&self) {
        self.kept.stop_servers().await;
    }

    /// Has the caller's instance of a server list anew, if there is one. Many change their resources and do not say so.
    pub(crate) async fn read_lists_again(self: Arc<Self>, component: Arc<Component>, caller: Arc<Caller>) {
        if component.is_pinned || !self.servers.has(&component, &caller) {
            return;
        }
        let Ok(_slot) = self.admission.admit(&component, caller.id.clone(), None).await else { return };
        let Ok(lease) = self.executors.lease(&component, Duration::ZERO, Eviction::IdleOnly).await else { return };
        let scope = CallScope::new(component.policy.clone(), caller.id.clone());
        if let Some(mut used) = self.servers.take((&component, &caller, &scope), &lease.executor, None) {
            used.is_for_host = true;
            used.read_lists_again(ServerInput::ListForResources).await;
        }
    }

    pub(crate) async fn reopen_audit_file(&self) {
        self.trail.reopen().await;
    }

    /// The metrics in Prometheus's text format.
    pub(crate) fn metrics(&self) -> String {
        let (running, queued) = self.admission.load();
        let memory = self.totals.memory.used();
        let gauges = Gauges {
            running,
            queued,
            memory,
            components: self.catalog.now().components.len(),
            workers: self.executors.worker_count(),
            kept: self.kept.count(),
            is_edit_refused: self.catalog.config_has(|config| config.is_partly_unapplied()),
        };
        self.metrics.as_ref().map(|metrics| metrics.render(&gauges)).unwrap_or_default()
    }

    pub(super) async fn open_record<'a>(
        &'a self,
        info: &'a CallInfo,
        metrics: Option<&'a Metrics>,
    ) -> Option<Record<'a>> {
        let place = self.trail.reserve().await?;
        let scope = CallScope::new(info.item.component.policy.clone(), info.caller.id.clone());
        Some(Record::new(info, scope, metrics, place))
    }

    fn authorize(&self, info: &CallInfo) -> Result<(), CallError> {
        self.charge_rate(&info.caller)?;
        let CallInfo { caller, item, .. } = info;
        if caller.may_use(item.owner(), item.name()) {
            return Ok(());
        }
        let wider = caller.scope_for(item.owner(), item.name());
        Err(wider.map_or(CallError::Forbidden, |scope| CallError::LacksScope(scope.ask_for.clone())))
    }

    /// Enters the guest until it needs no more input. No slot and no fresh cell waits for an answer.
    async fn play_rounds(
        self: &Arc<Self>,
        call: &Call,
        mut arrival: Option<Arrival>,
        record: &Record<'_>,
    ) -> Result<CallOutcome, CallError> {
        if call.approval != Approval::Given && (call.approval == Approval::Declined || call.info.item.needs_approval())
        {
            // The caller's later calls must not wait for a person.
            arrival = None;
            if let Some(deferred) = Box::pin(approval::obtain(call)).await? {
                return Ok(deferred);
            }
        }
        let scope = &record.scope;
        let mut answers = call.answers.clone();
        loop {
            let (outcome, instance) = self.run_guest(call, arrival.take(), answers.clone(), record).await?;
            let round = match outcome {
                RoundOutcome::Complete(result) => {
                    return result_check::accept(&self.catalog, &call.info, &call.input, result, scope);
                }
                RoundOutcome::Failed(failure) => return Err(CallError::Failed(failure)),
                RoundOutcome::InputRequired(round) => round,
            };
            let mut so_far = answers.map(Arc::unwrap_or_clone).unwrap_or_default();
            let open = OpenQuestions::new(&self.follow_ups, &call.info, instance.clone().zip(round.state.clone()));
            so_far.instance = instance;
            let settings = &call.info.item.component.settings;
            let asked = Box::pin(questions::ask(round, &mut so_far, &*call.peer, settings, scope)).await?;
            open.settle();
            match asked {
                Asked::Answered(new) => so_far.by_key.extend(new),
                Asked::Deferred(questions) => {
                    return Ok(CallOutcome::InputRequired { questions, answers: so_far, awaits_approval: false });
                }
            }
            answers = Some(Arc::new(so_far));
        }
    }

    /// It also gives the mark of the instance, if that is a server's.
    async fn run_guest(
        self: &Arc<Self>,
        call: &Call,
        mut arrival: Option<Arrival>,
        answers: Option<Arc<Answers>>,
        record: &Record<'_>,
    ) -> Result<(RoundOutcome, Option<String>), CallError> {
        let Call { info, peer, .. } = call;
        let scope = &record.scope;
        let component = &info.item.component;
        let time_left = || info.parent.as_ref().map_or(Duration::MAX, |parent| parent.scope.time_left());
        // The outer call keeps half of its time, to make something of being turned away.
        let patience = scope.limits().queue_timeout.0.min(time_left() / 2);
        let mut in_order = arrival.take_if(|_| component.is_kept_as_server());
        if let Some(arrival) = &in_order {
            arrival.wait_for_earlier_ones().await;
        }
        let _slot = match &info.parent {
            None => {
                let mut admitting = pin!(self.admission.admit(component, scope.caller.clone(), arrival));
                // A call that has to queue must not hold up its caller's calls of other servers.
                let slot = poll_fn(|context| {
                    let polled = admitting.as_mut().poll(context);
                    in_order.take_if(|_| polled.is_pending());
                    polled
                });
                Either::Left(slot.await?)
            }
            Some(parent) => {
                let outer: Vec<_> = parent.chain().map(|call| &*call.scope).collect();
                Either::Right(Box::pin(self.admission.admit_nested(component, &outer, patience)).await?)
            }
        };
        let eviction = if info.parent.is_some() { Eviction::IdleOnly } else { Eviction::Any };
        let lease = self.executors.lease(component, patience, eviction).await?;
        peer.admitted();
        if let Some(backlog) = peer.backlog() {
            backlog.await;
        }

        if info.caller.has_lapsed() {
            return Err(Busy::CallerLapsed.into());
        }

        // The arguments are checked only now, so that what waits in the queue is text and not its larger decoded form.
        scope.start_clock(scope.limits().timeout.0.min(time_left()));
        let nested_calls = record.as_parent.as_ref().map(|parent| self.nested_calls(call, parent));
        if component.kind == Kind::Server {
            return Box::pin(self.call_server((call, scope), in_order, answers, nested_calls, &lease.executor)).await;
        }
        let owner = component.keep().and_then(|_| Some((component.policy.name.clone(), info.caller.tenant_id()?)));
        let kept = owner.map(|owner| self.kept.take(owner, component, &info.caller, &lease.executor));
        let services = RoundServices::new(
            self.services.clone(),
            info.grantee(scope),
            peer.clone(),
            nested_calls,
            component.file_setup(kept.as_ref().map(|kept| kept.files.clone()), None),
        );
        let keep = kept.as_ref().map(|kept| kept.id);
        let (executor, arrival) = (&*lease.executor, &Mutex::default());
        let round =
            Round { call, scope, answers, executor, services: &services, checkers: &self.checkers, keep, arrival };
        let mut outcome = round.play().await;
        let finishing = services.finish().map(Ok::<_, GuestError>);
        let finished = scope.within_deadline_and(FILE_GRACE, pin!(finishing)).await;
        if let (Ok(_), Err(error)) = (&outcome, finished) {
            outcome = Err(error);
        }
        if let Some(kept) = kept {
            if let Ok(RoundOutcome::Complete(result)) = &mut outcome {
                kept.tell_of_earlier_loss(result);
            }
            match &outcome {
                Err(GuestError::Fault(_)) => kept.discard("its last call ended in a fault"),
                _ => self.kept.put_back(kept, component, &info.caller, scope, component.keep()),
            }
        }
        Ok((outcome?, None))
    }

    fn nested_calls(self: &Arc<Self>, call: &Call, parent: &Arc<Parent>) -> Arc<dyn NestedCalls> {
        Arc::new(Nested {
            invoker: self.clone(),
            catalog: self.catalog.clone(),
            parent: parent.clone(),
            caller: call.info.caller.clone(),
            peer: call.peer.clone(),
            granted: call.info.item.component.settings.calls.clone(),
            span: call.info.span.clone(),
            traceparent: call.info.traceparent.clone(),
            turn: Default::default(),
        })
    }
}

/// Every line that is logged during a call gets these fields. It is an error span, so no log level hides it.
fn span_of(info: &CallInfo) -> Span {
    tracing::error_span!(
        "call",
        component = info.item.owner().as_str(),
        tool = info.item.name(),
        caller = info.caller.id.as_deref(),
        traceparent = info.traceparent.as_deref(),
    )
}
