//! One instance of a server. It has a scope and services of its own, which outlast each of its calls.

use crate::catalog::Component;
use crate::services::{ClientLink, Grantee, Home, RoundServices, SharedServices};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::Poll;
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::lane::SlowLane;
use toolcell_core::services::client::Notice;
use toolcell_core::{
    CallScope, CellCall, Executor, Fault, FaultKind, GuestError, Input, InstanceId, Launch, Returned, ServerInput,
    Usage,
};

#[derive(Clone)]
pub(crate) struct ServerStarter {
    pub(crate) services: Arc<SharedServices>,
    /// A command that only looks at a file has none.
    pub(crate) slow_lane: Option<SlowLane>,
}

/// Dropping it ends the instance at once.
pub(crate) struct RunningServer {
    id: InstanceId,
    executor: Arc<dyn Executor>,
    grantee: Grantee,
    shared: Arc<SharedServices>,
    services: RoundServices,
    link: Arc<InstanceLink>,
    /// A task polls this. It is held here so that dropping it frees the memory at once, for a call that needs the room.
    life: Arc<Mutex<Option<BoxFuture<'static, ()>>>>,
    _task: AbortOnDropHandle<()>,
}

/// Stands between an instance and the clients of its calls.
#[derive(Default)]
struct InstanceLink {
    latest_call: Mutex<Option<Weak<dyn ClientLink>>>,
    open_calls: AtomicUsize,
    /// Each of those that only finishes the work of an earlier call holds a copy of this.
    finishing: Arc<()>,
    have_lists_changed: AtomicBool,
    has_pending_work: AtomicBool,
}

/// The client of one call. That a list has changed is no news for it until the new one has been read.
struct CallLink(Arc<InstanceLink>, Arc<dyn ClientLink>);

impl ServerStarter {
    /// No code of the guest's runs before its first call.
    pub(crate) fn start(
        &self,
        component: &Component,
        (executor, id): (Arc<dyn Executor>, InstanceId),
        caller: Option<Arc<str>>,
        home: Home,
    ) -> RunningServer {
        let scope = CallScope::new(component.policy.clone(), caller);
        let grantee = Grantee { scope: scope.clone(), settings: component.settings.clone(), span: Default::default() };
        let link = Arc::<InstanceLink>::default();
        let files = component.file_setup(None, Some(home));
        let services = RoundServices::new(self.services.clone(), grantee.clone(), link.clone(), None, files);
        let questions = &component.settings.questions;
        let input = Input::Server(ServerInput::Live(Launch {
            may_show_forms: questions.forms,
            may_open_urls: !questions.urls.is_empty(),
            may_sample: questions.sampling,
            has_own_files: component.build.own_files.is_some(),
            sdk_entry: component.build.own_files.as_ref().and_then(|files| files.sdk_entry.clone()),
        }));
        let (for_cell, runner) = (services.for_cell(), executor.clone());
        let mut life = Box::pin(async move {
            let call =
                CellCall { name: "", input: &input, answers: None, scope: &scope, services: for_cell, keep: Some(id) };
            if let Err(GuestError::Fault(fault)) = runner.run(call).await {
                tracing::debug!(component = scope.policy.name.as_str(), "a server {fault}");
                // The cell tells its calls itself. This is for what ends an instance from outside, such as the totals.
                scope.usage.fail(fault);
            }
        });
        let has_ended = life.as_mut().now_or_never().is_some();
        let life = Arc::new(Mutex::new((!has_ended).then_some(life as BoxFuture<()>)));
        let (polled, slow_lane) = (life.clone(), self.slow_lane.clone());
        let work = Box::pin(poll_fn(move |context| {
            let life = &mut *polled.lock();
            life.take_if(|life| life.as_mut().poll(context).is_ready());
            if life.is_some() { Poll::Pending } else { Poll::Ready(()) }
        }));
        let task = tokio::spawn(async move {
            match slow_lane {
                Some(lane) => drop(lane.run(work).await),
                None => work.await,
            }
        });
        let (shared, _task) = (self.services.clone(), AbortOnDropHandle::new(task));
        RunningServer { id, executor, grantee, shared, services, link, life, _task }
    }
}

impl RunningServer {
    /// Gives the instance the allowance of one more call. The call's services are to use the link that this returns.
    pub(crate) fn begin_call(&self, client: Arc<dyn ClientLink>) -> Arc<dyn ClientLink> {
        self.grantee.scope.spent.renew(self.link.open_calls.load(Relaxed) >= Arc::strong_count(&self.link.finishing));
        self.services.look_at_grants_anew();
        self.link_to(client)
    }

    fn link_to(&self, client: Arc<dyn ClientLink>) -> Arc<dyn ClientLink> {
        self.link.open_calls.fetch_add(1, Relaxed);
        let link: Arc<dyn ClientLink> = Arc::new(CallLink(self.link.clone(), client));
        *self.link.latest_call.lock() = Some(Arc::downgrade(&link));
        link
    }

    /// Puts what the instance has done on the call's record. It gives a limit that was reached on the way.
    ///
    /// While other calls are open, one that has gone well leaves that limit to them.
    pub(crate) fn end_call(&self, call: &CallScope, has_gone_well: bool) -> Option<Fault> {
        let instance = &self.grantee.scope;
        let mut fault = instance.usage.take_fault();
        call.usage.take_over(&instance.usage);
        call.memory.note_held_elsewhere(instance.memory.used());
        let of_another = fault.take_if(|_| has_gone_well && self.link.open_calls.load(Relaxed) > 1);
        of_another.into_iter().for_each(|fault| instance.usage.fail(fault));
        fault
    }

    /// Leaves what was done outside a call for the record of the next.
    pub(crate) fn carry_over(&self, usage: &Usage) {
        let instance = &self.grantee.scope.usage;
        usage.origins.iter().for_each(|origin| instance.reach(origin));
        usage.files_written.iter().for_each(|path| instance.note_written(path.clone()));
        usage.denials.iter().for_each(|denial| instance.deny(denial.request.clone(), denial.remedy.clone()));
    }

    pub(crate) fn take_list_change(&self) -> bool {
        self.link.have_lists_changed.swap(false, Relaxed)
    }

    pub(crate) fn take_pending_work(&self) -> bool {
        self.link.has_pending_work.swap(false, Relaxed)
    }

    /// Makes a request of the host's own, in a scope of its own.
    pub(crate) async fn ask(&self, request: ServerInput) -> (Result<Returned, GuestError>, Arc<CallScope>) {
        let scope = CallScope::new(self.grantee.scope.policy.clone(), self.grantee.scope.caller.clone());
        (self.ask_in(&scope, request).await, scope)
    }

    pub(crate) async fn ask_in(&self, scope: &Arc<CallScope>, request: ServerInput) -> Result<Returned, GuestError> {
        let nobody = Arc::<InstanceLink>::default();
        // The work that a call has left gets no allowance beside that call's.
        let finishing = matches!(request, ServerInput::FinishWork).then(|| self.link.finishing.clone());
        let link = if finishing.is_some() { self.link_to(nobody) } else { self.begin_call(nobody) };
        let grantee = Grantee { scope: scope.clone(), ..self.grantee.clone() };
        let services = RoundServices::new(self.shared.clone(), grantee, link, None, Default::default());
        let (input, keep) = (Input::Server(request), Some(self.id));
        let call = CellCall { name: "", input: &input, answers: None, scope, services: services.for_cell(), keep };
        let returned = self.executor.run(call).await;
        let fault = self.end_call(scope, returned.is_ok());
        match (returned, fault) {
            // An SDK's guest exits once it has said why its start has failed.
            (Ok(returned), Some(fault)) if fault.kind == FaultKind::Exit => Ok(returned),
            (Ok(_) | Err(GuestError::InstanceGone), Some(fault)) => Err(fault.into()),
            (returned, _) => returned,
        }
    }
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        // While the life is being polled, the end of its task drops it.
        let _life = self.life.try_lock().and_then(|mut life| life.take());
    }
}

/// The guest's own imports, such as `wasi:logging`, lead here.
impl ClientLink for InstanceLink {
    fn notify(&self, notice: Notice) {
        let call = self.latest_call.lock().as_ref().and_then(Weak::upgrade);
        call.inspect(|call| call.notify(notice));
    }

    fn can_ask(&self, _: &str) -> bool {
        false
    }

    fn meta(&self) -> String {
        "{}".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Drop for CallLink {
    fn drop(&mut self) {
        self.0.open_calls.fetch_sub(1, Relaxed);
    }
}

impl ClientLink for CallLink {
    fn notify(&self, notice: Notice) {
        match notice {
            Notice::ListChanged(_) => self.0.have_lists_changed.store(true, Relaxed),
            Notice::WorkPending => self.0.has_pending_work.store(true, Relaxed),
            other => self.1.notify(other),
        }
    }

    fn can_ask(&self, kind: &str) -> bool {
        self.1.can_ask(kind)
    }

    fn meta(&self) -> String {
        self.1.meta()
    }

    fn subscriptions(&self) -> Vec<String> {
        self.1.subscriptions()
    }
}
