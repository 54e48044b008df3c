//! Which calls run now, which wait, and which are turned away.
//!
//! Nobody may hold more than three times what is still free, nor take the last place while holding
//! another. So one component, or one caller, gets three quarters of the slots, the next three
//! quarters of the rest, and a newcomer finds room. The callers of one component share what it gets by
//! the same rule, and so is the queue shared out.

use crate::config::{Count, Limits, Time};
use crate::sandbox::Policy;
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
    #[error("the server is busy: all {0} workers (`max-workers`) have had calls for as long as this one could wait")]
    NoWorker(Count),
}

pub(super) struct Admission {
    limits: Limits,
    state: Mutex<Queue>,
}

/// The right to run one cell.
pub(super) struct Slot {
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
    running: Counts,
    waiting: Counts,
    /// There is a line for each pair of component and caller, and the lines take turns.
    lines: IndexMap<Claim, VecDeque<(u64, oneshot::Sender<Slot>)>>,
    next_ticket: u64,
}

#[derive(Default)]
struct Counts {
    total: usize,
    components: HashMap<Arc<str>, usize>,
    /// Anonymous callers cannot be told apart, so they are in neither of these two.
    callers: HashMap<Arc<str>, usize>,
    callers_of_components: HashMap<(Arc<str>, Arc<str>), usize>,
    anonymous: usize,
}

impl Admission {
    pub(super) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self { limits: limits.clone(), state: Mutex::default() })
    }

    /// How many calls run, and how many wait.
    pub(super) fn load(&self) -> (usize, usize) {
        let queue = self.state.lock();
        (queue.running.total, queue.waiting.total)
    }

    pub(super) async fn admit(self: &Arc<Self>, policy: &Policy, caller: Option<Arc<str>>) -> Result<Slot, Busy> {
        let claim =
            Claim { component: policy.name.shared().clone(), component_limit: policy.limits().max_calls.0, caller };
        let is_crowd = {
            let running = &mut self.state.lock().running;
            let is_crowd = running.is_crowded_by(&claim);
            if !is_crowd && self.may_run(running, &claim) {
                return Ok(self.slot(running, claim));
            }
            is_crowd
        };
        if is_crowd {
            crate::runtime::lane::step_aside().await;
        }
        let (ticket, turn) = {
            let queue = &mut *self.state.lock();
            if self.may_run(&queue.running, &claim) {
                return Ok(self.slot(&mut queue.running, claim));
            }
            if !queue.waiting.has_room(self.limits.max_queue.0, usize::MAX, &claim) {
                return Err(Busy::QueueFull(self.limits.max_queue));
            }
            let (sender, turn) = oneshot::channel();
            queue.next_ticket += 1;
            queue.waiting.add(&claim);
            queue.lines.entry(claim.clone()).or_default().push_back((queue.next_ticket, sender));
            (queue.next_ticket, turn)
        };
        let _leave = PlaceInLine { admission: self, claim, ticket };
        let slot = tokio::time::timeout(self.limits.queue_timeout.0, turn).await;
        slot.ok().and_then(Result::ok).ok_or(Busy::WaitedTooLong(self.limits.queue_timeout))
    }

    fn slot(self: &Arc<Self>, running: &mut Counts, claim: Claim) -> Slot {
        running.add(&claim);
        Slot { admission: self.clone(), claim }
    }

    fn may_run(&self, running: &Counts, claim: &Claim) -> bool {
        running.has_room(self.limits.max_calls.0, claim.component_limit, claim)
            && self.limits.caller_calls.is_none_or(|limit| running.of_caller(claim) < limit.0)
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
        // The lock must be free by now, since a slot that nobody takes is dropped and comes back here.
        for (sender, slot) in admitted {
            let _ = sender.send(slot);
        }
    }
}

/// Gives up a place in line when its call is cancelled or has waited too long.
struct PlaceInLine<'a> {
    admission: &'a Admission,
    claim: Claim,
    ticket: u64,
}

impl Drop for PlaceInLine<'_> {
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

impl Counts {
    fn of_component(&self, claim: &Claim) -> usize {
        self.components.get(&claim.component).copied().unwrap_or(0)
    }

    fn of_caller(&self, claim: &Claim) -> usize {
        claim.caller.as_ref().map_or(self.anonymous, |caller| self.callers.get(caller).copied().unwrap_or(0))
    }

    fn is_crowded_by(&self, claim: &Claim) -> bool {
        self.total >= CROWD && self.of_component(claim) >= CROWD && self.of_caller(claim) >= CROWD
    }

    fn has_room(&self, capacity: usize, component_limit: usize, claim: &Claim) -> bool {
        let free = capacity - self.total;
        let by_component = self.of_component(claim);
        let free_for_component = room_for(by_component, free).min(component_limit.saturating_sub(by_component));
        let Some(caller) = &claim.caller else { return free_for_component > 0 };
        let by_both = self.callers_of_components.get(&(claim.component.clone(), caller.clone())).copied().unwrap_or(0);
        room_for(self.of_caller(claim), free) > 0 && room_for(by_both, free_for_component) > 0
    }

    fn add(&mut self, claim: &Claim) {
        self.total += 1;
        *self.components.entry(claim.component.clone()).or_default() += 1;
        let Some(caller) = &claim.caller else { return self.anonymous += 1 };
        *self.callers.entry(caller.clone()).or_default() += 1;
        *self.callers_of_components.entry((claim.component.clone(), caller.clone())).or_default() += 1;
    }

    fn remove(&mut self, claim: &Claim) {
        self.total -= 1;
        decrement(&mut self.components, &claim.component);
        let Some(caller) = &claim.caller else { return self.anonymous -= 1 };
        decrement(&mut self.callers, caller);
        decrement(&mut self.callers_of_components, &(claim.component.clone(), caller.clone()));
    }
}

/// How many more of the `free` places someone who has `held` could take, one after another.
fn room_for(held: usize, free: usize) -> usize {
    let within_three_quarters = (3 * free).saturating_sub(held).div_ceil(4);
    let leaving_the_last = if held == 0 && free == 1 { 1 } else { free.saturating_sub(1) };
    within_three_quarters.min(leaving_the_last)
}

fn decrement<K: std::hash::Hash + Eq>(counts: &mut HashMap<K, usize>, key: &K) {
    match counts.get_mut(key) {
        Some(count) if *count > 1 => *count -= 1,
        _ => drop(counts.remove(key)),
    }
}
