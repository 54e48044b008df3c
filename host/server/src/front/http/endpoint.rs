//! The handlers of `/mcp`.

use super::events;
use super::extract::{Authenticated, Negotiated};
use super::media::Accepts;
use super::pending::PendingResponse;
use super::rejection::Rejection;
use super::sessions::{self, Lease};
use super::tenancy::with_tenant;
use super::upload::{self, Upload};
use crate::front::message_buffer::too_long;
use crate::jsonrpc::Incoming;
use crate::mcp::{self, Era, Exchange, Outbox, Session};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode};

const ONLY_POST: Rejection = Rejection::Method("POST");

pub(super) async fn post(
    client: Authenticated,
    Negotiated(accepts): Negotiated,
    request: Request,
) -> Result<Response, Rejection> {
    let state = &client.state;
    let server = &state.server;
    let (head, body) = request.into_parts();
    let era = Era::of(&head.headers);
    let lease = client.session(&head.headers, era);
    let (incoming, body_charge, is_too_long) = match upload::read(&client, &head.headers, body).await? {
        Upload::Whole(bytes, charge) => (server.parse(bytes).await, charge, false),
        Upload::TooLong(scanner) => (Incoming::One(too_long(scanner, server.limits().max_message)), None, true),
        Upload::NoRoom(scanner) => {
            return Ok(Rejection::NoBuffer(state.settings.max_buffered).respond_to(scanner.id().as_ref()));
        }
    };
    // Under load this yield and the next make a thread read many requests, then run many, then write many.
    // Each stage's code stays in the processor's caches, which is worth two fifths more calls a second.
    tokio::task::yield_now().await;
    let id = incoming.id().cloned();
    if server.supervisor().is_stopping() {
        return Ok(Rejection::Stopping.respond_to(id.as_ref()));
    }
    // A client whose session has ended may still send its id when it starts the next.
    let opened = mcp::opens_session(&incoming).then(Session::new);
    let lease = if opened.is_some() { None } else { lease? };
    let is_subscription = mcp::is_subscription(&incoming);
    let stream = match is_subscription.then(|| client.open_stream()).transpose() {
        Ok(stream) => stream,
        Err(rejection) => return Ok(rejection.respond_to(id.as_ref())),
    };

    let may_stream = accepts.names_events || (accepts.events && is_subscription);
    let (outbox, drain) = may_stream.then(Outbox::open).unzip();
    let session = opened.clone().or_else(|| lease.as_ref().map(|lease| lease.session().clone()));
    let exchange = Exchange {
        caller: with_tenant(&client.caller, state.is_local, &head.headers, session.as_deref()),
        session,
        outbox,
        streams: lease.as_ref().map(|_| state.streams.clone()),
        headers: Some(head.headers),
    };
    let mut response = match server.receive(incoming, exchange.into()) {
        None if era == Era::Unknown => return Err(Rejection::Version),
        None => StatusCode::ACCEPTED.into_response(),
        Some(pending) => {
            let standing = &client.credential.standing;
            let cut_off = if is_subscription { &standing.outdated } else { &standing.withdrawn };
            let pending = PendingResponse::new(&client, id, pending, lease, [body_charge, stream]);
            pending.respond(state, drain, &accepts, cut_off).await
        }
    };
    tokio::task::yield_now().await;
    if is_too_long {
        *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
    }
    if let Some(session) = opened.filter(|session| session.is_initialized()) {
        response.headers_mut().insert(sessions::HEADER, state.sessions.add(session, &client.caller));
    }
    Ok(response)
}

/// Opens an older client's stream of change notices.
pub(super) async fn listen(client: Authenticated, headers: HeaderMap) -> Result<Response, Rejection> {
    let era = known_era(&headers)?;
    if !Accepts::of(&headers).events {
        return Err(ONLY_POST);
    }
    let lease = required_session(&client, &headers, era)?;
    let stream = client.open_stream()?;
    let (outbox, drain) = Outbox::open();
    let caller = with_tenant(&client.caller, client.state.is_local, &headers, Some(lease.session()));
    let notices = client.state.server.notify(lease.session().clone(), caller, outbox);
    let replaced = lease.replace_stream();
    Ok(events::stream(None, drain, &client.credential.standing.outdated, async move {
        replaced.run_until_cancelled(notices).await;
        drop((stream, lease));
        None
    }))
}

pub(super) async fn end_session(client: Authenticated, headers: HeaderMap) -> Result<StatusCode, Rejection> {
    let lease = required_session(&client, &headers, known_era(&headers)?)?;
    client.state.sessions.end(&lease, &headers);
    Ok(StatusCode::OK)
}

pub(super) async fn other_method(_: Authenticated, headers: HeaderMap) -> Rejection {
    known_era(&headers).err().unwrap_or(ONLY_POST)
}

fn known_era(headers: &HeaderMap) -> Result<Era, Rejection> {
    Some(Era::of(headers)).filter(|era| *era != Era::Unknown).ok_or(Rejection::Version)
}

/// Outside a session there is nothing to do but to post.
fn required_session(client: &Authenticated, headers: &HeaderMap, era: Era) -> Result<Lease, Rejection> {
    client.session(headers, era)?.ok_or(ONLY_POST)
}
