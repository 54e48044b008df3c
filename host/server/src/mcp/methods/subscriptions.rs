//! Sends change notices to the clients that subscribed.

use crate::config::Caller;
use crate::jsonrpc::{self, Error, code};
use crate::mcp::connection::{Addressed, Change, Interest, Subscriptions};
use crate::mcp::request::{Handled, Request, params};
use crate::mcp::services::Services;
use crate::mcp::{Outbox, Session};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::broadcast::{self, error::RecvError};
use toolcell_core::List;

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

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
    resource_subscriptions: Option<Subscriptions>,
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
        let concerns = |wanted: &&String| match change {
            Some(Change::Resource { uri, owner, name }) => **uri == ***wanted && caller.may_use(owner, name),
            Some(Change::List(_)) => false,
            None => true,
        };
        let uris = self.resource_subscriptions.iter().flat_map(|uris| &uris.0).filter(concerns);
        (lists.map(|(.., method)| (method, json!({}))))
            .chain(uris.map(|uri| ("notifications/resources/updated", json!({ "uri": uri }))))
            .collect()
    }
}

/// A client that reads slowly falls behind, and then hears of everything once. It ends with the caller's token.
async fn forward(
    mut changes: broadcast::Receiver<Addressed>,
    filter: impl Fn() -> Filter,
    caller: &Caller,
    outbox: &Outbox,
    meta: Option<&Value>,
) {
    loop {
        let change = tokio::select! {
            biased;
            () = caller.expired() => return,
            received = changes.recv() => match received {
                Err(RecvError::Closed) => return,
                Ok((_, Some(tenant))) if caller.tenant_id().as_ref() != Some(&tenant) => continue,
                received => received.ok().map(|(change, _)| change),
            },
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

/// Lets the caller's servers know of these subscriptions, for as long as the returned value lives.
fn note_interest(
    services: &Services,
    caller: &Caller,
    uris: impl Fn() -> Subscriptions + Send + Sync + 'static,
) -> Arc<Interest> {
    let interest: Arc<Interest> = Arc::new(move || uris().0);
    caller.tenant_id().into_iter().for_each(|tenant| services.changes.listeners.add(tenant, &interest));
    interest
}

/// `subscriptions/listen`.
pub(in crate::mcp) async fn listen(request: &Request<'_>) -> Handled {
    let filter: Filter = params::required(request.params.notifications, "notifications")?;
    filter.resource_subscriptions.iter().try_for_each(Subscriptions::check_size)?;
    let outbox = request.exchange.outbox.as_ref();
    let outbox =
        outbox.ok_or_else(|| Error::invalid_request("a subscription is an event stream; accept text/event-stream"))?;
    let place = request.exchange.session.as_ref().map(|session| session.listeners.try_acquire()).transpose();
    let _place =
        place.map_err(|_| Error::new(code::UNAVAILABLE, "this connection has too many subscriptions; cancel one"))?;

    let changes = request.services.changes.subscribe();
    let uris = filter.resource_subscriptions.clone().unwrap_or_default();
    let _interest = note_interest(&request.services, &request.exchange.caller, move || uris.clone());
    let meta = json!({ SUBSCRIPTION_ID: request.message.id });
    outbox.push(jsonrpc::notification(
        "notifications/subscriptions/acknowledged",
        &json!({ "notifications": filter, "_meta": meta }),
    ));
    tokio::select! {
        () = forward(changes, || filter.clone(), &request.exchange.caller, outbox, Some(&meta)) => {}
        () = request.exchange.abandoned(&request.services.supervisor) => {}
    }
    if !request.exchange.is_over_http() {
        outbox.push(jsonrpc::notification(
            "notifications/cancelled",
            &json!({ "requestId": request.message.id, "_meta": meta }),
        ));
    }
    Ok(request.respond(json!({ "_meta": meta })))
}

/// `resources/subscribe`.
pub(in crate::mcp) fn subscribe(request: &Request) -> Handled {
    let uri: String = params::required(request.params.uri, "uri")?;
    if let Some(session) = &request.exchange.session {
        let subscriptions = &mut *session.subscriptions.lock();
        subscriptions.0.insert(uri.clone());
        if let Err(error) = subscriptions.check_size() {
            subscriptions.0.remove(&uri);
            return Err(error.into());
        }
    }
    Ok(request.respond(json!({})))
}

/// `resources/unsubscribe`.
pub(in crate::mcp) fn unsubscribe(request: &Request) -> Handled {
    let uri: String = params::required(request.params.uri, "uri")?;
    if let Some(session) = &request.exchange.session {
        session.subscriptions.lock().0.remove(&uri);
    }
    Ok(request.respond(json!({})))
}

/// An older client hears of every list's changes, and of the resources that its session has subscribed to.
pub(in crate::mcp) fn notify_session(
    services: &Services,
    session: Arc<Session>,
    caller: Arc<Caller>,
    outbox: Outbox,
) -> impl Future<Output = ()> + use<> {
    let changes = services.changes.subscribe();
    let supervisor = services.supervisor.clone();
    let subscriber = session.clone();
    let interest = note_interest(services, &caller, move || subscriber.subscriptions.lock().clone());
    async move {
        let _interest = interest;
        let filter = || Filter {
            tools_list_changed: session.is_initialized(),
            prompts_list_changed: session.is_initialized(),
            resources_list_changed: session.is_initialized(),
            resource_subscriptions: Some(session.subscriptions.lock().clone()),
        };
        tokio::select! {
            () = forward(changes, filter, &caller, &outbox, None) => {}
            () = session.closed() => {}
            () = supervisor.stopping() => {}
        }
    }
}
