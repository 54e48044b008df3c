//! `/mcp`.

use super::flight::Flight;
use super::media::{self, Accepts};
use super::rejection::Rejection;
use super::upload::{self, Upload};
use super::{Front, Request, Response, body, events, sessions};
use crate::budget::Charge;
use crate::caller::Caller;
use crate::front::intake::too_long;
use crate::jsonrpc::Incoming;
use crate::mcp::{self, Era, Exchange, Outbox, Session};
use http::{Method, StatusCode};
use std::sync::Arc;

pub(super) async fn respond(front: &Front, caller: Arc<Caller>, request: Request) -> Result<Response, Rejection> {
    let (headers, era) = (request.headers(), Era::of(request.headers()));
    let lease = if era == Era::Sessions { front.sessions.find(headers, &caller) } else { Ok(None) };
    match *request.method() {
        Method::POST => post(front, caller, era, lease, request).await,
        _ if era == Era::Unknown => Err(Rejection::Version),
        Method::GET if Accepts::of(headers).events => listen(front, caller, lease?.ok_or(Rejection::Method("POST"))?),
        Method::DELETE => {
            front.sessions.end(&lease?.ok_or(Rejection::Method("POST"))?, headers);
            Ok(body::empty(StatusCode::OK))
        }
        _ => Err(Rejection::Method("POST")),
    }
}

async fn post(
    front: &Front,
    caller: Arc<Caller>,
    era: Era,
    lease: Result<Option<sessions::Lease>, Rejection>,
    request: Request,
) -> Result<Response, Rejection> {
    let (server, (head, body)) = (&front.server, request.into_parts());
    let accepts = Accepts::of(&head.headers);
    if !media::is_json(&head.headers) {
        return Err(Rejection::MediaType);
    }
    if !accepts.json && !accepts.events {
        return Err(Rejection::NotAcceptable);
    }
    let (incoming, buffer, is_too_long) = match upload::read(front, &caller, &head.headers, body).await? {
        Upload::Whole(bytes, charge) => (server.parse(bytes).await, charge, false),
        Upload::TooLong(skim) => (Incoming::One(too_long(skim, server.limits.max_message)), None, true),
        Upload::NoRoom(skim) => {
            return Ok(Rejection::NoBuffer(front.settings.max_buffered).respond_to(skim.id().as_ref()));
        }
    };
    // Under load this yield and the next make a thread read many requests, then run many, then write many.
    // Each stage's code stays in the processor's caches, which is worth two fifths more calls a second.
    tokio::task::yield_now().await;
    let id = incoming.id().cloned();
    if server.supervisor.is_stopping() {
        return Ok(Rejection::Stopping.respond_to(id.as_ref()));
    }
    // A client whose session has ended may still send its id when it starts the next.
    let opened = mcp::opens_session(&incoming).then(Session::new);
    let lease = if opened.is_some() { None } else { lease? };
    let is_subscription = mcp::is_subscription(&incoming);
    let stream = match is_subscription.then(|| open_stream(front, &caller)).transpose() {
        Ok(stream) => stream,
        Err(rejection) => return Ok(rejection.respond_to(id.as_ref())),
    };

    let may_stream = accepts.names_events || (accepts.events && is_subscription);
    let (outbox, drain) = may_stream.then(Outbox::open).unzip();
    let session = opened.clone().or_else(|| lease.as_ref().map(|lease| lease.session().clone()));
    let streams = lease.as_ref().map(|_| front.streams.clone());
    let exchange = Exchange { caller: caller.clone(), session, outbox, streams, headers: Some(head.headers) };
    let mut response = match server.receive(incoming, exchange.into()) {
        None if era == Era::Unknown => return Err(Rejection::Version),
        None => body::empty(StatusCode::ACCEPTED),
        Some(pending) => Flight::new(front, &caller, id, pending, lease, [buffer, stream]).land(drain, &accepts).await,
    };
    tokio::task::yield_now().await;
    if is_too_long {
        *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
    }
    if let Some(session) = opened.filter(|session| session.is_initialized()) {
        response.headers_mut().insert(sessions::HEADER, front.sessions.add(session, &caller));
    }
    Ok(response)
}

/// An older client's stream of change notices.
fn listen(front: &Front, caller: Arc<Caller>, lease: sessions::Lease) -> Result<Response, Rejection> {
    let (place, (outbox, drain)) = (open_stream(front, &caller)?, Outbox::open());
    let (notices, replaced) = (front.server.notify(lease.session().clone(), caller, outbox), lease.replace_stream());
    Ok(events::stream(None, drain, async move {
        replaced.run_until_cancelled(notices).await;
        drop((place, lease));
        None
    }))
}

fn open_stream(front: &Front, caller: &Caller) -> Result<Charge, Rejection> {
    front.streams.account(caller.id.clone()).charge(1).ok_or(Rejection::TooManyStreams(front.settings.max_streams))
}
