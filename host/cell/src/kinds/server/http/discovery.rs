//! Finds out how such a guest is to be spoken to, and what it offers.

use super::endpoint::Endpoint;
use super::exchange::Handler;
use crate::instance::GuestCall;
use crate::kinds::server::listing::{Transport, list_all};
use crate::kinds::server::message::{Message, STATELESS, WITH_HANDSHAKE};
use crate::kinds::server::received::{Reply, result_of, revision_in};
use serde_json::json;
use std::pin::pin;
use toolcell_core::{Fault, List, Offered, mirrored_arguments};

const PATHS: [&str; 2] = ["/mcp", "/"];

struct Client<'a> {
    handler: &'a Handler,
    call: &'a GuestCall<'a>,
    endpoint: Endpoint,
}

impl Transport for Client<'_> {
    async fn ask(&self, message: Message) -> Result<Reply, Fault> {
        self.handler.ask(self.call, &self.endpoint, &message, &[]).await
    }
}

/// All of it together has the time of one call. Each list is asked for, whatever capabilities were declared.
pub(in crate::kinds) async fn describe(handler: &Handler, call: &GuestCall<'_>) -> Result<(Endpoint, Offered), Fault> {
    let work = async {
        let mut client = connect(handler, call).await?;
        let mut listed = list_all(&client, call.scope, &List::ALL).await;
        if listed.offers.is_empty() && client.endpoint.revision != STATELESS {
            client.endpoint.needs_handshake = true;
            listed = list_all(&client, call.scope, &List::ALL).await;
        }
        for tool in listed.offers.iter().filter(|offer| offer.list == List::Tools) {
            let schema = tool.entry.as_ref().ok().and_then(|entry| entry.get("inputSchema"));
            if let Some(mirrored) = schema.map(mirrored_arguments).filter(|mirrored| !mirrored.is_empty()) {
                client.endpoint.mirrored.entry(tool.name.clone()).or_insert(mirrored);
            }
        }
        Ok((client.endpoint, listed))
    };
    call.scope.within_deadline(pin!(work)).await
}

async fn connect<'a>(handler: &'a Handler, call: &'a GuestCall<'a>) -> Result<Client<'a>, Fault> {
    let mut first_failure = None;
    for path in PATHS {
        let openings = [
            (STATELESS, Message::new("server/discover", json!({}))),
            (WITH_HANDSHAKE, Message::initialize(WITH_HANDSHAKE, &json!({}))),
        ];
        for (revision, opening) in openings {
            let endpoint = Endpoint { path: path.into(), revision: revision.into(), ..Endpoint::default() };
            let mut client = Client { handler, call, endpoint };
            let result = client.ask(opening).await.and_then(|reply| result_of(call.scope, reply));
            match result.map(|(result, _)| revision_in(&result).map(String::from)) {
                Ok(Some(found)) if revision != STATELESS || found == STATELESS => {
                    client.endpoint.revision = found;
                    return Ok(client);
                }
                Err(fault) if revision != STATELESS => first_failure = first_failure.or(Some(fault)),
                _ => {}
            }
        }
    }
    Err(first_failure.unwrap_or_else(|| Fault::invalid_result("its answer to `initialize` names no revision")))
}
