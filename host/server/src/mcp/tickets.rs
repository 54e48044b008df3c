//! What makes an approval good for one call: a ticket in the store, which the call uses up.
//!
//! The store holds the tickets that are still good, and not those that are used. So a replica that has another store,
//! or a store that has lost an entry, asks again and never runs a call twice.

use crate::config::Caller;
use crate::services::{Ledger, StoreDown};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use toolcell_core::{Digest, random_hex};

/// A caller has at most this many tickets of one server, as a new one takes the place of an old one.
const PLACES: u32 = 1024;

pub(super) struct Tickets {
    ledger: Ledger,
    issuer: String,
    issued: AtomicU32,
}

/// It travels inside a signed `requestState`, which ties it to a caller, a tool and its arguments.
#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    key: String,
    secret: String,
}

impl Tickets {
    pub(super) fn new(ledger: Ledger) -> Self {
        Self { ledger, issuer: random_hex::<8>(), issued: 0.into() }
    }

    pub(super) async fn issue(&self, caller: &Caller, ttl: Duration) -> Result<Ticket, StoreDown> {
        let (holder, place) = (Digest::of(caller.name().as_bytes()), self.issued.fetch_add(1, Relaxed) % PLACES);
        let ticket =
            Ticket { key: format!("approval:{}:{}:{place}", holder.hex(), self.issuer), secret: random_hex::<16>() };
        self.ledger.put(&ticket.key, ticket.secret.as_bytes(), ttl).await.map(|()| ticket)
    }

    /// Says whether the ticket was still good.
    pub(super) async fn use_up(&self, ticket: &Ticket) -> Result<bool, StoreDown> {
        Ok(self.ledger.take(&ticket.key).await?.is_some_and(|secret| secret == ticket.secret.as_bytes()))
    }
}
