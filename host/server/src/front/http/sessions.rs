//! The sessions of older clients: in memory, bounded, expiring, and each one caller's.

use super::rejection::Rejection;
use crate::config::{Caller, Http};
use crate::mcp::Session;
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolcell_core::random_hex;

pub(super) const HEADER: HeaderName = HeaderName::from_static("mcp-session-id");

type Owner = Option<Arc<str>>;

pub(super) struct Sessions {
    /// The replica's name and a dot, for a load balancer to route on.
    prefix: String,
    capacity: usize,
    timeout: Duration,
    open: Mutex<HashMap<HeaderValue, Arc<Entry>>>,
}

struct Entry {
    session: Arc<Session>,
    owner: Owner,
    used: Mutex<Instant>,
    stream: Mutex<Option<DropGuard>>,
}

/// A session in use. It does not expire while this lives.
pub(super) struct Lease(Arc<Entry>);

impl Sessions {
    pub(super) fn new(settings: &Http) -> Self {
        Self {
            prefix: settings.replica.as_ref().map(|name| format!("{name}.")).unwrap_or_default(),
            capacity: settings.max_sessions.0,
            timeout: settings.session_timeout.0,
            open: Mutex::default(),
        }
    }

    /// Gives the session its id.
    pub(super) fn add(&self, session: Arc<Session>, caller: &Caller) -> HeaderValue {
        let id = HeaderValue::try_from(format!("{}{}", self.prefix, random_hex::<16>())).expect("an id is plain ASCII");
        let entry = Entry { session, owner: caller.id.clone(), used: Instant::now().into(), stream: Mutex::default() };
        let open = &mut *self.open.lock();
        if open.len() >= self.capacity {
            open.extract_if(|_, entry| self.has_expired(entry)).for_each(|(_, entry)| entry.session.close());
        }
        if open.len() >= self.capacity
            && let Some(evicted) = best_to_evict(open).and_then(|id| open.remove(&id))
        {
            evicted.session.close();
        }
        open.insert(id.clone(), entry.into());
        id
    }

    /// The session that a request names, if it names one. Another caller's does not exist.
    pub(super) fn find(&self, headers: &HeaderMap, caller: &Caller) -> Result<Option<Lease>, Rejection> {
        let Some(id) = headers.get(HEADER) else { return Ok(None) };
        let open = self.open.lock();
        let entry = open.get(id).filter(|entry| entry.owner == caller.id && !self.has_expired(entry));
        entry.map(|entry| Some(Lease(entry.clone()))).ok_or(Rejection::NoSuchSession)
    }

    pub(super) fn end(&self, lease: &Lease, headers: &HeaderMap) {
        headers.get(HEADER).map(|id| self.open.lock().remove(id));
        lease.session().close();
    }

    fn has_expired(&self, entry: &Arc<Entry>) -> bool {
        !is_in_use(entry) && entry.used.lock().elapsed() > self.timeout
    }
}

fn is_in_use(entry: &Arc<Entry>) -> bool {
    Arc::strong_count(entry) > 1
}

/// The longest unused session of the caller who has most, so that nobody can push out another's.
fn best_to_evict(open: &HashMap<HeaderValue, Arc<Entry>>) -> Option<HeaderValue> {
    let mut counts = HashMap::<&Owner, usize>::new();
    open.values().for_each(|entry| *counts.entry(&entry.owner).or_default() += 1);
    let (greediest, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    let theirs = open.iter().filter(|(_, entry)| entry.owner == *greediest);
    theirs.min_by_key(|(_, entry)| (is_in_use(entry), *entry.used.lock())).map(|(id, _)| id.clone())
}

impl Lease {
    pub(super) fn session(&self) -> &Arc<Session> {
        &self.0.session
    }

    /// Ends the session's GET stream, whose client may have vanished. The token ends the new one in its turn.
    pub(super) fn replace_stream(&self) -> CancellationToken {
        let replaced = CancellationToken::new();
        *self.0.stream.lock() = Some(replaced.clone().drop_guard());
        replaced
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.0.used.lock() = Instant::now();
    }
}
