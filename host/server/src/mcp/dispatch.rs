//! Hands a request to the handler of its method.

use super::request::{DISCOVER, Handled, Progress, Received, Refusal, Request};
use super::revisions::{INITIALIZE, LISTEN};
use super::{Outbox, Reply, ReplyStatus, methods};
use crate::jsonrpc::{Error, code};
use serde_json::json;
use std::sync::Arc;
use toolcell_core::{List, failpoint, lane, text};

pub(super) async fn handle(received: Arc<Received>) -> Reply {
    let message = &received.message;
    lane::before_work_on(message.params().len()).await;
    failpoint::reach(&message.method);
    let handled = match Request::parse(&received) {
        Ok(request) => {
            let handled = match request.progress.as_deref().zip(request.exchange.outbox.as_ref()) {
                Some(reports) if enters_guest(&message.method) => {
                    Box::pin(route_with_progress(&request, reports)).await
                }
                _ => route(&request).await,
            };
            handled.inspect_err(|refusal| request.span.fail(|| refusal.error.code.to_string()))
        }
        Err(refusal) => Err(refusal),
    };
    handled.unwrap_or_else(|refusal| refusal.reply(Some(&message.id)))
}

async fn route_with_progress(request: &Request<'_>, (progress, outbox): (&Progress, &Outbox)) -> Handled {
    tokio::select! {
        biased;
        handled = route(request) => handled,
        never = progress.keep_alive(outbox) => match never {},
    }
}

async fn route(request: &Request<'_>) -> Handled {
    let method = request.message.method.as_str();
    let revision = request.client.revision;
    // The larger futures are boxed, all but the hottest, which keeps every request's own future small.
    match (method, revision.is_stateless()) {
        ("tools/call", _) => methods::call_tool(request).await,
        ("prompts/get", _) => Box::pin(methods::get_prompt(request)).await,
        ("resources/read", _) => Box::pin(methods::read_resource(request)).await,
        ("completion/complete", _) => Box::pin(methods::complete(request)).await,
        ("tools/list", _) => methods::list(request, List::Tools).await,
        ("prompts/list", _) => methods::list(request, List::Prompts).await,
        ("resources/list", _) => methods::list(request, List::Resources).await,
        ("resources/templates/list", _) => methods::list(request, List::Templates).await,
        (DISCOVER, true) => Box::pin(methods::discover(request)).await,
        (LISTEN, true) => methods::listen(request).await,
        ("tasks/get", true) => Box::pin(methods::get_task(request)).await,
        ("tasks/update", true) => Box::pin(methods::update_task(request)).await,
        ("tasks/cancel", true) => Box::pin(methods::cancel_task(request)).await,
        (INITIALIZE, false) => Box::pin(methods::initialize(request)).await,
        ("ping", false) => Ok(request.respond(json!({}))),
        ("logging/setLevel", false) => methods::set_log_level(request),
        ("resources/subscribe", false) => methods::subscribe(request),
        ("resources/unsubscribe", false) => methods::unsubscribe(request),
        (_, is_stateless) => {
            let why = format!("revision {} of this server has no method `{}`", revision.as_str(), text::name(method));
            // To an older client, 404 would mean that its session has ended.
            let status = if is_stateless { ReplyStatus::NoSuchMethod } else { ReplyStatus::Answered };
            Err(Refusal { error: Error::new(code::METHOD_NOT_FOUND, why), status })
        }
    }
}

pub(super) fn enters_guest(method: &str) -> bool {
    matches!(method, "tools/call" | "prompts/get" | "resources/read" | "completion/complete")
}
