//! The resources that components list at the time of the request. They follow the last page of the fixed ones.

use super::peer::ClientPeer;
use crate::catalog::{Component, Item, Snapshot};
use crate::invoke::{Approval, Call, CallInfo, CallOutcome};
use crate::mcp::request::Request;
use crate::mcp::request::params::MAX_URI;
use futures_util::{StreamExt, stream};
use opentelemetry::trace::SpanKind;
use serde_json::Value;
use std::collections::HashSet;
use std::sync::Arc;
use toolcell_core::{Input, List, lane};

const AT_ONCE: usize = 4;
const MAX_BYTES: usize = 8 << 20;

/// Gives each entry as JSON. A component that fails lists nothing, and its call is logged like any other.
pub(super) async fn list(request: &Request<'_>, snapshot: &Snapshot) -> Vec<String> {
    let is_listed = |item: &&Item| {
        item.component.about.lists.iter().any(|name| name == item.name())
            && request.exchange.caller.may_use(item.owner(), item.name())
    };
    let calls: Vec<_> =
        snapshot.list(List::Templates).values().filter(is_listed).map(|item| ask(request, item)).collect();
    let mut answers = stream::iter(calls).buffered(AT_ONCE);
    let (mut listed, mut uris, mut bytes) = (Vec::new(), HashSet::new(), 0);
    while let Some((template, entries)) = answers.next().await.filter(|_| bytes < MAX_BYTES) {
        for entry in entries {
            // Each URI may have to be matched against many templates.
            lane::step_aside().await;
            let uri = entry["uri"].as_str().filter(|uri| uri.len() <= MAX_URI).unwrap_or_default();
            let is_its_own = |(item, _): (&Item, _)| item.owner() == template.owner() && item.name() == template.name();
            if snapshot.resource(uri).is_some_and(is_its_own) && uris.insert(uri.to_owned()) {
                listed.push(entry.to_string());
                bytes += listed.last().map_or(0, String::len);
            }
        }
    }
    listed
}

async fn ask<'a>(request: &Request<'_>, template: &'a Item) -> (&'a Item, Vec<Value>) {
    let span = request.span.child(SpanKind::Internal, || format!("resources/list {}", template.owner()));
    let info = CallInfo {
        item: template.clone(),
        caller: request.exchange.caller.clone(),
        method: "resources/list",
        arguments: None,
        traceparent: request.traceparent().map(String::from),
        span: span.handle(),
        parent: None,
    };
    let call = Call {
        info,
        input: Input::ResourceList,
        answers: None,
        approval: Approval::Unasked,
        arrival: None,
        peer: ClientPeer::new(request, &template.component, None),
    };
    let entries = match request.services.invoker.invoke(call).await.outcome {
        Ok(CallOutcome::Complete { mut result, .. }) => result.members.shift_remove("resources"),
        _ => None,
    };
    (template, if let Some(Value::Array(entries)) = entries { entries } else { Vec::new() })
}

/// Has the caller's running servers list anew. One that is busy is not waited for long, and its news comes as a notice.
pub(super) async fn ask_servers(request: &Request<'_>) {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);
    let (services, caller) = (&request.services, &request.exchange.caller);
    let snapshot = services.catalog.now();
    let servers = snapshot.components.iter().filter(|component| component.is_foreign_server());
    let ask = |server: &Arc<Component>| {
        tokio::spawn(services.invoker.clone().read_lists_again(server.clone(), caller.clone()))
    };
    let _ = tokio::time::timeout(PATIENCE, futures_util::future::join_all(servers.map(ask))).await;
}
