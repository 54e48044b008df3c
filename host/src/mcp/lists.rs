//! The four list methods. Entries are serialised once for each snapshot and revision.

use super::dispatch::{Handled, Request};
use super::revision::Revision;
use super::{lower, params};
use crate::catalog::{List, Snapshot};
use crate::jsonrpc::Error;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use serde_json::Map;
use serde_json::value::{RawValue, to_raw_value};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

const MAX_PAGE_BYTES: usize = 4 << 20;

type Entries = Arc<[Box<RawValue>]>;
type Cached = (Weak<Snapshot>, Entries);

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<(List, Revision), Cached>>);

impl Cache {
    async fn entries(&self, snapshot: &Arc<Snapshot>, list: List, revision: Revision) -> Entries {
        let cached =
            self.0.lock().get(&(list, revision)).filter(|(of, _)| of.as_ptr() == Arc::as_ptr(snapshot)).cloned();
        if let Some((_, entries)) = cached {
            return entries;
        }
        crate::lane::step_aside().await;
        let serialise = |(key, item): (&String, &crate::catalog::Item)| {
            let mut entry = item.entry().clone();
            if matches!(list, List::Tools | List::Prompts) {
                entry.insert("name".into(), key.as_str().into());
            }
            lower::entry(&mut entry, revision);
            to_raw_value(&entry).expect("a map with string keys is JSON")
        };
        let entries: Entries = snapshot.list(list).iter().map(serialise).collect();
        self.0.lock().insert((list, revision), (Arc::downgrade(snapshot), entries.clone()));
        entries
    }
}

pub(super) async fn page(request: &Request<'_>, list: List) -> Handled {
    let (server, caller) = (request.server, &request.exchange.caller);
    let cursor: Option<String> = params::optional(request.params.cursor, "cursor")?;
    let snapshot = server.catalog.loaded().await;
    if !snapshot.settled {
        server.changes.listed_early();
    }
    let entries = server.lists.entries(&snapshot, list, request.client.revision).await;
    request.until_client_reads().await;

    let all = snapshot.list(list).iter().zip(&*entries);
    let mut visible = all
        .filter(|((_, item), _)| caller.may_use(item.owner(), item.name()))
        .map(|((key, _), json)| (key, &**json))
        .peekable();
    // A cursor names the last entry sent, so it holds across replicas and changes to other entries.
    if let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) {
        let last = BASE64_URL_SAFE_NO_PAD.decode(cursor).unwrap_or_default();
        let stale =
            || Error::invalid_params("the cursor is not valid, or the list has changed; list again from the start");
        visible.find(|(key, _)| key.as_bytes() == last).ok_or_else(stale)?;
    }
    let (mut page, mut size, mut members) = (Vec::new(), 0, Map::new());
    while let Some((key, json)) = visible.next() {
        page.push(json);
        size += json.get().len() + 1;
        if (page.len() >= server.limits.page_size.0 || size >= MAX_PAGE_BYTES) && visible.peek().is_some() {
            members.insert("nextCursor".into(), BASE64_URL_SAFE_NO_PAD.encode(key).into());
            break;
        }
    }
    if request.client.revision.is_stateless() {
        // A file can be dropped in at any moment.
        members.insert("ttlMs".into(), 0.into());
        members.insert("cacheScope".into(), if caller.id.is_some() { "private" } else { "public" }.into());
    }
    let key = match list {
        List::Tools => "tools",
        List::Prompts => "prompts",
        List::Resources => "resources",
        List::Templates => "resourceTemplates",
    };
    request.respond_with(&members, size, |out| out.key(key).array(page, |out, json| out.raw(json.get())))
}
