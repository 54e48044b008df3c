//! Change notices, from the catalog and from guests to the clients that subscribed.

use super::dispatch::{Handled, Request};
use super::{Outbox, Server, Session, params};
use crate::caller::Caller;
use crate::catalog::{Item, List, Snapshot};
use crate::config::ComponentName;
use crate::jsonrpc::{self, Error, code};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tokio::sync::broadcast::{self, error::RecvError};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
const BACKLOG: usize = 256;

#[derive(Clone)]
pub(super) enum Change {
    /// Templates count as resources.
    List(List),
    Resource {
        uri: Arc<str>,
        owner: ComponentName,
        name: Arc<str>,
    },
}

pub(super) struct Changes {
    sender: broadcast::Sender<Change>,
    listed_early: AtomicBool,
}

impl Changes {
    pub(super) fn new() -> Self {
        Self { sender: broadcast::Sender::new(BACKLOG), listed_early: AtomicBool::new(false) }
    }

    pub(super) fn publish(&self, change: Change) {
        // It fails when nobody listens.
        let _ = self.sender.send(change);
    }

    /// The first load is no change, unless a client has been given a list before it ended.
    pub(super) fn listed_early(&self) {
        self.listed_early.store(true, SeqCst);
    }
}

/// Turns new snapshots into notices.
pub(super) async fn announce(server: Arc<Server>) {
    let mut snapshots = server.catalog.subscribe();
    let mut before = snapshots.borrow_and_update().clone();
    while snapshots.changed().await.is_ok() {
        let now = snapshots.borrow_and_update().clone();
        if before.settled || server.changes.listed_early.load(SeqCst) {
            let groups: [&[List]; 3] = [&[List::Tools], &[List::Prompts], &[List::Resources, List::Templates]];
            let changed = groups.into_iter().filter(|lists| lists.iter().any(|list| differs(&before, &now, *list)));
            changed.for_each(|lists| server.changes.publish(Change::List(lists[0])));
        }
        before = now;
    }
}

fn differs(before: &Snapshot, now: &Snapshot, list: List) -> bool {
    let is_same = |a: &Item, b: &Item| {
        Arc::ptr_eq(&a.component, &b.component)
            || (Arc::ptr_eq(&a.component.build, &b.component.build) && a.entry() == b.entry())
    };
    let (before, now) = (before.list(list), now.list(list));
    before.len() != now.len() || before.iter().zip(now).any(|((a_key, a), (b_key, b))| a_key != b_key || !is_same(a, b))
}

/// The resources of one subscription or session.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Uris(BTreeSet<String>);

impl Uris {
    fn check(&self) -> Result<(), Error> {
        const MAX_BYTES: usize = 64 * 1024;
        if self.0.iter().map(|uri| 64 + uri.len()).sum::<usize>() > MAX_BYTES {
            return Err(Error::invalid_params(format!(
                "the URIs of a client's subscriptions take at most {MAX_BYTES} bytes"
            )));
        }
        Ok(())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not", deserialize_with = "null_as_false")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not", deserialize_with = "null_as_false")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not", deserialize_with = "null_as_false")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_subscriptions: Option<Uris>,
}

fn null_as_false<'de, D: serde::Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    Option::deserialize(value).map(Option::unwrap_or_default)
}

impl Filter {
    /// The methods and params for a change. With `None`, changes were missed, and anything may have changed.
    fn notices(&self, change: Option<&Change>, caller: &Caller) -> Vec<(&'static str, Value)> {
        let lists = [
            (List::Tools, self.tools_list_changed, "notifications/tools/list_changed"),
            (List::Prompts, self.prompts_list_changed, "notifications/prompts/list_changed"),
            (List::Resources, self.resources_list_changed, "notifications/resources/list_changed"),
        ];
        let lists = lists.into_iter().filter(|(list, wanted, _)| {
            *wanted && change.is_none_or(|change| matches!(change, Change::List(it) if it == list))
        });
        let concerns = |wanted: &&String| {
            change.is_none_or(|change| matches!(change, Change::Resource { uri, owner, name } if **uri == ***wanted && caller.may_use(owner, name)))
        };
        let uris = self.resource_subscriptions.iter().flat_map(|uris| &uris.0).filter(concerns);
        (lists.map(|(.., method)| (method, json!({}))))
            .chain(uris.map(|uri| ("notifications/resources/updated", json!({ "uri": uri }))))
            .collect()
    }
}

/// A client that reads slowly falls behind, and then hears of everything once.
async fn forward(
    mut changes: broadcast::Receiver<Change>,
    filter: impl Fn() -> Filter,
    caller: &Caller,
    outbox: &Outbox,
    meta: Option<&Value>,
) {
    loop {
        let change = match changes.recv().await {
            Err(RecvError::Closed) => return,
            received => received.ok(),
        };
        for (method, mut params) in filter().notices(change.as_ref(), caller) {
            if let Some(meta) = meta {
                params["_meta"] = meta.clone();
            }
            outbox.room().await;
            outbox.push(jsonrpc::notification(method, &params));
        }
    }
}

/// `subscriptions/listen`.
pub(super) async fn listen(request: &Request<'_>) -> Handled {
    let filter: Filter = params::required(request.params.notifications, "notifications")?;
    filter.resource_subscriptions.iter().try_for_each(Uris::check)?;
    let outbox = request.exchange.outbox.as_ref();
    let outbox =
        outbox.ok_or_else(|| Error::invalid_request("a subscription is an event stream; accept text/event-stream"))?;
    let place = request.exchange.session.as_ref().map(|session| session.subscriptions.try_acquire()).transpose();
    let _place =
        place.map_err(|_| Error::new(code::UNAVAILABLE, "this connection has too many subscriptions; cancel one"))?;

    let (changes, meta) = (request.server.changes.sender.subscribe(), json!({ SUBSCRIPTION_ID: request.message.id }));
    outbox.push(jsonrpc::notification(
        "notifications/subscriptions/acknowledged",
        &json!({ "notifications": filter, "_meta": meta }),
    ));
    tokio::select! {
        () = forward(changes, || filter.clone(), &request.exchange.caller, outbox, Some(&meta)) => {}
        () = request.abandoned() => {}
    }
    if !request.is_over_http() {
        outbox.push(jsonrpc::notification(
            "notifications/cancelled",
            &json!({ "requestId": request.message.id, "_meta": meta }),
        ));
    }
    request.respond(json!({ "_meta": meta }))
}

/// `resources/subscribe` and `resources/unsubscribe`.
pub(super) fn subscribe(request: &Request, wanted: bool) -> Handled {
    let uri: String = params::required(request.params.uri, "uri")?;
    if let Some(session) = &request.exchange.session {
        let subscribed = &mut session.state.lock().subscribed;
        subscribed.0.insert(uri.clone());
        let checked = if wanted { subscribed.check() } else { Ok(()) };
        if !wanted || checked.is_err() {
            subscribed.0.remove(&uri);
        }
        checked?;
    }
    request.respond(json!({}))
}

impl Server {
    /// Sends an older client its notices, until its session or the server ends.
    pub fn notify(
        &self,
        session: Arc<Session>,
        caller: Arc<Caller>,
        outbox: Outbox,
    ) -> impl Future<Output = ()> + use<> {
        let (changes, supervisor) = (self.changes.sender.subscribe(), self.supervisor.clone());
        async move {
            let filter = || {
                let state = session.state.lock();
                let (all, uris) = (state.client.is_some(), Some(state.subscribed.clone()));
                Filter {
                    tools_list_changed: all,
                    prompts_list_changed: all,
                    resources_list_changed: all,
                    resource_subscriptions: uris,
                }
            };
            tokio::select! {
                () = forward(changes, filter, &caller, &outbox, None) => {}
                () = session.closed() => {}
                () = supervisor.stopping() => {}
            }
        }
    }
}
