//! Keeps one caller's calls of a kept instance in the order in which they were received.
//!
//! Requests are handled on several threads, so a later one can reach the line for the instance first. Each therefore
//! takes a number as it is received, and joins that line only when every earlier one has joined a line or gone elsewhere.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::Notify;
use toolcell_core::WeakMap;

#[derive(Default)]
pub(super) struct Arrivals(WeakMap<Option<Arc<str>>, Mutex<OnTheirWay>>);

#[derive(Default)]
struct OnTheirWay {
    last_number: u64,
    requests: BTreeMap<u64, Arc<Notify>>,
}

/// One request's number. Dropping it lets the later ones pass.
pub(crate) struct Arrival {
    caller: Arc<Mutex<OnTheirWay>>,
    number: u64,
    is_first: Arc<Notify>,
}

impl Arrivals {
    pub(super) fn next(&self, caller: Option<Arc<str>>) -> Arrival {
        let (caller, is_first) = (self.0.get_or_insert_with(caller, Mutex::default), Arc::<Notify>::default());
        let number = {
            let OnTheirWay { last_number, requests } = &mut *caller.lock();
            *last_number += 1;
            requests.insert(*last_number, is_first.clone());
            *last_number
        };
        Arrival { caller, number, is_first }
    }
}

impl Arrival {
    pub(super) async fn wait_for_earlier_ones(&self) {
        while self.caller.lock().requests.keys().next() != Some(&self.number) {
            self.is_first.notified().await;
        }
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        let requests = &mut self.caller.lock().requests;
        requests.remove(&self.number);
        requests.values().next().inspect(|first| first.notify_one());
    }
}
