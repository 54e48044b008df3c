//! Which instance of a server a call gets. Unlike other kept instances, one serves all its caller's calls at once.
//!
//! The calls share it from the first that takes it off the shelf of [`KeptInstances`] to the last, which puts it back.

use super::kept::KeptInstances;
use super::kept_instance::{KeptInstance, Owner};
use crate::catalog::{Component, Views};
use crate::config::{Caller, Tenant};
use crate::servers::{RunningServer, ServerStarter, read_lists};
use crate::services::Home;
use ahash::HashMap;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;
use toolcell_core::{CallScope, Executor, ServerInput, random_hex};

/// A server is kept this long for a caller over HTTP, unless `keep` says otherwise.
const IDLE_OVER_HTTP: Duration = Duration::from_secs(3600);

pub(super) struct ServerInstances {
    kept: Arc<KeptInstances>,
    pub(super) starter: ServerStarter,
    views: Arc<Views>,
    in_use: Mutex<HashMap<Owner, InUse>>,
}

struct InUse {
    instance: Weak<KeptInstance>,
    version: Weak<()>,
    caller: Arc<Caller>,
}

/// One call's share in an instance. Dropping it leaves the instance as it is, so a cancellation costs no state.
pub(super) struct ServerUse<'a> {
    instances: &'a ServerInstances,
    /// This is taken on drop.
    instance: Option<Arc<KeptInstance>>,
    component: &'a Arc<Component>,
    caller: &'a Arc<Caller>,
    scope: &'a CallScope,
    /// Whether the server waits for the client's answers, and so must stay even if it is for this call alone.
    pub(super) awaits_answers: bool,
    /// Whether the host makes the request for itself, and so there is no call to end.
    pub(super) is_for_host: bool,
}

impl ServerInstances {
    pub(super) fn new(kept: Arc<KeptInstances>, starter: ServerStarter, views: Arc<Views>) -> Self {
        Self { kept, starter, views, in_use: Mutex::default() }
    }

    /// With `mark`, only the instance that has it will do, and there may be none.
    pub(super) fn take<'a>(
        &'a self,
        (component, caller, scope): (&'a Arc<Component>, &'a Arc<Caller>, &'a CallScope),
        executor: &Arc<dyn Executor>,
        mark: Option<&str>,
    ) -> Option<ServerUse<'a>> {
        let new_mark = || mark.map_or_else(random_hex::<16>, String::from);
        let lasting = caller.tenant_id().filter(|_| component.is_kept_as_server());
        let own_mark = lasting.is_none().then(new_mark);
        let owner = (
            component.policy.name.clone(),
            lasting.unwrap_or_else(|| own_mark.as_ref().map(|it| format!("call:{it}").into())),
        );
        let in_use = &mut *self.in_use.lock();
        let shared = in_use.get(&owner).filter(|used| {
            used.version.as_ptr() == Arc::as_ptr(&component.version) && used.caller.allow == caller.allow
        });
        let shared = shared.and_then(|used| used.instance.upgrade());
        // One that is winding up takes the answers to its questions, and nothing new.
        let instance =
            shared.filter(|it| it.is_in(executor) && mark.map_or_else(|| !it.has_ended(), |mark| mark == it.mark));
        let instance = match instance {
            Some(instance) => instance,
            None if mark.is_some_and(|mark| !self.kept.has(|it| it.owner == owner && it.mark == mark)) => return None,
            None => {
                let mut instance = self.kept.take(owner.clone(), component, caller, executor);
                if instance.server.is_none() {
                    if mark.is_some() {
                        return None;
                    }
                    let home = match caller.tenant {
                        Tenant::ById | Tenant::OnStdio => Home::Lasting(caller.id.clone()),
                        Tenant::Session(_) | Tenant::Stranger => Home::Passing,
                    };
                    instance.is_for_one_call = own_mark.is_some();
                    instance.mark = own_mark.unwrap_or_else(new_mark);
                    instance.server =
                        Some(self.starter.start(component, (executor.clone(), instance.id), caller.id.clone(), home));
                }
                let instance = Arc::new(instance);
                let version = Arc::downgrade(&component.version);
                in_use.insert(owner, InUse { instance: Arc::downgrade(&instance), version, caller: caller.clone() });
                instance
            }
        };
        Some(ServerUse {
            instances: self,
            instance: Some(instance),
            component,
            caller,
            scope,
            awaits_answers: false,
            is_for_host: false,
        })
    }

    /// Whether the caller has an instance of this server now.
    pub(super) fn has(&self, component: &Component, caller: &Caller) -> bool {
        caller.tenant_id().map(|tenant| (component.policy.name.clone(), tenant)).is_some_and(|owner| {
            let in_use = self.in_use.lock();
            in_use.contains_key(&owner) || self.kept.has(|it| it.owner == owner)
        })
    }
}

impl ServerUse<'_> {
    pub(super) fn instance(&self) -> &KeptInstance {
        self.instance.as_ref().expect("the instance is there until this is dropped")
    }

    pub(super) fn server(&self) -> &RunningServer {
        self.instance().server.as_ref().expect("a server is started before it is used")
    }

    /// Keeps the instance in use for as long as the result lives. Another share must be taken before that is dropped.
    pub(super) fn hold(&self) -> Option<Arc<KeptInstance>> {
        self.instance.clone()
    }

    /// Reads the instance's lists into its caller's view. Under a lock file, the pinned ones stay.
    pub(super) async fn read_lists_again(&self, request: ServerInput) {
        let tenant = self.caller.tenant_id().filter(|_| !self.component.is_pinned && !self.instance().is_for_one_call);
        let Some(tenant) = tenant else { return };
        let mut own_lists = self.instance().own_lists.lock().await;
        match read_lists(self.server(), request).await {
            Ok(Some(lists)) => self.instances.views.replace(&mut own_lists, tenant, self.component, lists.listing),
            Ok(None) => {}
            Err(why) => tracing::warn!("its lists stay as they were, as {why}"),
        }
    }
}

impl Drop for ServerUse<'_> {
    fn drop(&mut self) {
        if !self.is_for_host {
            self.server().end_call(self.scope, true);
        }
        let ServerInstances { kept, in_use, .. } = self.instances;
        let mut in_use = in_use.lock();
        let Some(shared) = self.instance.take() else { return };
        let is_current = in_use.get(&shared.owner).is_some_and(|used| used.instance.as_ptr() == Arc::as_ptr(&shared));
        let Some(instance) = Arc::into_inner(shared) else { return };
        if !is_current {
            return instance.discard("a new instance has taken its place");
        }
        in_use.remove(&instance.owner);
        let idle_time = match (self.component.settings.keep, &self.caller.tenant) {
            // An SDK's guest has no end of its input to see, as its work is done.
            _ if instance.is_for_one_call && !self.awaits_answers && self.component.is_of_sdk() => {
                return drop((in_use, instance));
            }
            _ if instance.is_for_one_call && !self.awaits_answers => return kept.stop(instance),
            _ if instance.is_for_one_call => Some(self.scope.limits().input_timeout.0),
            (Some(time), _) if self.awaits_answers => Some(time.0.max(self.scope.limits().input_timeout.0)),
            (Some(time), _) => Some(time.0),
            (None, Tenant::OnStdio) => None,
            (None, _) => Some(IDLE_OVER_HTTP),
        };
        kept.put_back(instance, self.component, self.caller, self.scope, idle_time);
    }
}
