//! Which calls run now, which wait, and which are turned away.
//!
//! Nobody may hold more than three times what is still free, nor take the last place while holding
//! another. So one component, or one caller, gets three quarters of the slots, the next three
//! quarters of the rest, and a newcomer finds room. The queue is shared out the same way.

use super::Policy;
use crate::config::{Count, Limits, Time};
use ahash::HashMap;
use indexmap::IndexMap;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use tokio::sync::oneshot;

/// A caller that has this many calls of a component running is not making quick ones. Its next starts in the
/// slow lane, and so does not first spend a time slice on a thread that answers others.
const CROWD: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Busy {
    #[error(
        "the server is busy: all slots (`max-calls`) and this call's share of the queue of {0} (`max-queue`) are taken"
    )]
    QueueFull(Count),
    #[error("the server is busy: the call waited {0} for a slot, the limit that `queue-timeout` sets")]
    WaitedTooLong(Time),
}

pub struct Admission {
    limits: Limits,
    state: Mutex<Queue>,
}

/// The right to run one cell.
pub struct Slot {
    admission: Arc<Admission>,
    claim: Claim,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Claim {
    component: Arc<str>,
    component_limit: usize,
    caller: Option<Arc<str>>,
}

#[derive(Default)]
struct Queue {
    running: Tally,
    waiting: Tally,
    /// The lines take turns.
    lines: IndexMap<Claim, VecDeque<(u64, oneshot::Sender<Slot>)>>,
    next_ticket: u64,
}

#[derive(Default)]
struct Tally {
    total: usize,
    components: HashMap<Arc<str>, usize>,
    callers: HashMap<Option<Arc<str>>, usize>,
}

impl Admission {
    pub fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self { limits: limits.clone(), state: Mutex::default() })
    }

    /// How many calls run, and how many wait.
    pub fn load(&self) -> (usize, usize) {
        let queue = self.state.lock();
        (queue.running.total, queue.waiting.total)
    }

    pub async fn admit(self: &Arc<Self>, policy: &Policy, caller: Option<Arc<str>>) -> Result<Slot, Busy> {
        let claim = Claim { component: policy.name.shared(), component_limit: policy.limits().max_calls.0, caller };
        let is_crowd = {
            let running = &mut self.state.lock().running;
            let is_crowd = running.is_crowded_by(&claim);
            if !is_crowd && self.may_run(running, &claim) {
                return Ok(self.slot(running, claim));
            }
            is_crowd
        };
        if is_crowd {
            crate::lane::step_aside().await;
        }
        let (ticket, turn) = {
            let queue = &mut *self.state.lock();
            if self.may_run(&queue.running, &claim) {
                return Ok(self.slot(&mut queue.running, claim));
            }
            if !queue.waiting.has_room(self.limits.max_queue.0, &claim) {
                return Err(Busy::QueueFull(self.limits.max_queue));
            }
            let (sender, turn) = oneshot::channel();
            queue.next_ticket += 1;
            queue.waiting.add(&claim);
            queue.lines.entry(claim.clone()).or_default().push_back((queue.next_ticket, sender));
            (queue.next_ticket, turn)
        };
        let _leave = Place { admission: self, claim, ticket };
        let slot = tokio::time::timeout(self.limits.queue_timeout.0, turn).await;
        slot.ok().and_then(Result::ok).ok_or(Busy::WaitedTooLong(self.limits.queue_timeout))
    }

    fn slot(self: &Arc<Self>, running: &mut Tally, claim: Claim) -> Slot {
        running.add(&claim);
        Slot { admission: self.clone(), claim }
    }

    fn may_run(&self, running: &Tally, claim: &Claim) -> bool {
        let (by_component, by_caller) = running.held(claim);
        running.has_room(self.limits.max_calls.0, claim)
            && by_component < claim.component_limit
            && self.limits.caller_calls.is_none_or(|limit| by_caller < limit.0)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut admitted = Vec::new();
        {
            let queue = &mut *self.admission.state.lock();
            queue.running.remove(&self.claim);
            while let Some(index) = queue.lines.keys().position(|claim| self.admission.may_run(&queue.running, claim))
                && let Some((claim, mut line)) = queue.lines.shift_remove_index(index)
            {
                if let Some((_, sender)) = line.pop_front() {
                    queue.waiting.remove(&claim);
                    admitted.push((sender, self.admission.slot(&mut queue.running, claim.clone())));
                }
                if !line.is_empty() {
                    queue.lines.insert(claim, line);
                }
            }
        }
        // Outside the lock: a slot that nobody takes is dropped, and comes back here.
        for (sender, slot) in admitted {
            let _ = sender.send(slot);
        }
    }
}

/// Gives up a place in line when its call is cancelled or has waited too long.
struct Place<'a> {
    admission: &'a Admission,
    claim: Claim,
    ticket: u64,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let queue = &mut *self.admission.state.lock();
        if let Some(line) = queue.lines.get_mut(&self.claim)
            && let Ok(index) = line.binary_search_by_key(&self.ticket, |(ticket, _)| *ticket)
        {
            line.remove(index);
            if line.is_empty() {
                queue.lines.shift_remove(&self.claim);
            }
            queue.waiting.remove(&self.claim);
        }
    }
}

impl Tally {
    fn is_crowded_by(&self, claim: &Claim) -> bool {
        self.total >= CROWD && matches!(self.held(claim), (CROWD.., CROWD..))
    }

    fn held(&self, claim: &Claim) -> (usize, usize) {
        let count = |count: Option<&usize>| count.copied().unwrap_or(0);
        (count(self.components.get(&claim.component)), count(self.callers.get(&claim.caller)))
    }

    fn has_room(&self, capacity: usize, claim: &Claim) -> bool {
        let (free, (by_component, by_caller)) = (capacity - self.total, self.held(claim));
        let is_fair = |held| held == 0 || (free > 1 && held < 3 * free);
        // Anonymous callers cannot be told apart, so there is nobody to be fair to.
        free > 0 && is_fair(by_component) && (claim.caller.is_none() || is_fair(by_caller))
    }

    fn add(&mut self, claim: &Claim) {
        self.total += 1;
        *self.components.entry(claim.component.clone()).or_default() += 1;
        *self.callers.entry(claim.caller.clone()).or_default() += 1;
    }

    fn remove(&mut self, claim: &Claim) {
        fn decrement<K: std::hash::Hash + Eq>(counts: &mut HashMap<K, usize>, key: &K) {
            match counts.get_mut(key) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(counts.remove(key)),
            }
        }
        self.total -= 1;
        decrement(&mut self.components, &claim.component);
        decrement(&mut self.callers, &claim.caller);
    }
}
