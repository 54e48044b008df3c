//! The entries of each list, serialised once for each snapshot and revision.

use super::{Revision, lower};
use crate::catalog::Snapshot;
use parking_lot::Mutex;
use serde_json::value::{RawValue, to_raw_value};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use toolcell_core::List;

type Entries = Arc<[Box<RawValue>]>;
type ListCached = (Weak<Snapshot>, Entries);

#[derive(Default)]
pub(in crate::mcp) struct ListCache(Mutex<HashMap<(List, Revision), ListCached>>);

impl ListCache {
    pub(in crate::mcp) async fn entries(&self, snapshot: &Arc<Snapshot>, list: List, revision: Revision) -> Entries {
        let cached =
            self.0.lock().get(&(list, revision)).filter(|(of, _)| of.as_ptr() == Arc::as_ptr(snapshot)).cloned();
        if let Some((_, entries)) = cached {
            return entries;
        }
        toolcell_core::lane::step_aside().await;
        let serialise = |(key, item): (&String, &crate::catalog::Item)| {
            let mut entry = item.entry().clone();
            if matches!(list, List::Tools | List::Prompts) {
                entry.insert("name".into(), key.as_str().into());
            }
            if list == List::Tools && snapshot.has_pages && !item.component.has_pages {
                crate::apps::hide_from_pages(&mut entry);
            }
            lower::entry(&mut entry, revision);
            to_raw_value(&entry).expect("a map with string keys is JSON")
        };
        let entries: Entries = snapshot.list(list).iter().map(serialise).collect();
        self.0.lock().insert((list, revision), (Arc::downgrade(snapshot), entries.clone()));
        entries
    }
}
