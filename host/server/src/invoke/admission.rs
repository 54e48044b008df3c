//! Which calls run now, which wait, and which are turned away.
//!
//! Nobody may hold more than three times what is still free, nor take the last place while holding
//! another. So one component, or one caller, gets three quarters of the slots, the next three
//! quarters of the rest, and a newcomer finds room. The callers of one component share what it gets by
//! the same rule, and so is the queue shared out.

use super::Arrival;
use crate::catalog::Component;
use ahash::HashMap;
use indexmap::IndexMap;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use toolcell_core::{Budget, CallScope, Charge, Count, Isolation, Limits, Time};

/// A caller that has this many calls of a component running is not making quick ones. Its next starts in the
/// slow lane, and so does not first spend a time slice on a thread that answers others.
const CROWD: usize = 16;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Busy {
    #[error(
        "the server is busy: all slots (`max-calls`) and this call's share of the queue of {0} (`max-queue`) are taken"
    )]
    QueueFull(Count),
    #[error("the server is busy: the call waited {0} for a slot, the limit that `queue-timeout` sets")]
    WaitedTooLong(Time),
    #[error("the server is busy: all {0} workers (`max-workers`) have had calls for as long as this one could wait")]
    NoWorker(Count),
    #[error("the server is busy: as many calls of tools by tools are running as `max-calls` allows")]
    TooManyNested,
    #[error("the tool's component is busy: it runs as many calls as its `max-calls` or its `keep` allows")]
    ComponentFull,
    #[error(
        "the tool's kept instance is running the call that led to this one, and serves one at a time; a component that calls itself needs `keep = false`"
    )]
    WaitsForItself,
    #[error("the caller's token has expired, or its rights have changed, while the call waited; send it again")]
    CallerLapsed,
}

pub(super) struct Admission {
    limits: Limits,
    state: Mutex<Queue>,
    nested: Arc<Budget>,
}

/// The right to run one cell.
pub(super) struct Slot {
    admission: Arc<Admission>,
    claim: Claim,
}

/// The right of a call that a tool makes to run its cell. It takes no slot, so it cannot wait for its own parent's.
pub(super) struct NestedSlot {
    _cell: Charge,
    _place_in_component: Option<Slot>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Claim {
    component: Arc<str>,
    component_limit: usize,
    caller: Option<Arc<str>>,
    /// Whether the caller has one instance of the component, which serves one call at a time.
    is_exclusive: bool,
    /// Such a claim counts for its component alone.
    is_nested: bool,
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
        Arc::new(Self { limits: limits.clone(), state: Mutex::default(), nested: Budget::new(limits.nested_at_once()) })
    }

    /// How many calls run, and how many wait.
    pub(super) fn load(&self) -> (usize, usize) {
        let queue = self.state.lock();
        (queue.running.total, queue.waiting.total)
    }

    pub(super) async fn admit(
        self: &Arc<Self>,
        component: &Component,
        caller: Option<Arc<str>>,
        arrival: Option<Arrival>,
    ) -> Result<Slot, Busy> {
        let claim = Claim::new(component, caller);
        let arrival = arrival.filter(|_| claim.is_exclusive);
        if let Some(arrival) = &arrival {
            arrival.wait_for_earlier_ones().await;
        }
        let is_crowd = {
            let running = &mut self.state.lock().running;
            // A call in a worker has no guest code for this thread to run, so it costs less here than its move would.
            let is_crowd = component.policy.limits().isolation == Isolation::Shared && running.is_crowded_by(&claim);
            if !is_crowd && self.may_run(running, &claim) {
                return Ok(self.slot(running, claim));
            }
            is_crowd
        };
        if is_crowd {
            toolcell_core::lane::step_aside().await;
        }
        let waited = self.wait_in_line(claim, arrival, self.limits.queue_timeout.0).await?;
        waited.ok_or(Busy::WaitedTooLong(self.limits.queue_timeout))
    }

    /// Gives `None` if `patience` runs out.
    async fn wait_in_line(
        self: &Arc<Self>,
        claim: Claim,
        arrival: Option<Arrival>,
        patience: Duration,
    ) -> Result<Option<Slot>, Busy> {
        let (ticket, turn) = {
            let queue = &mut *self.state.lock();
            if self.may_run(&queue.running, &claim) {
                return Ok(Some(self.slot(&mut queue.running, claim)));
            }
            // Nested calls have a bound of their own, which counts those that wait.
            if !claim.is_nested && !queue.waiting.has_room(self.limits.max_queue.0, usize::MAX, &claim) {
                return Err(Busy::QueueFull(self.limits.max_queue));
            }
            let (sender, turn) = oneshot::channel();
            queue.next_ticket += 1;
            queue.waiting.add(&claim);
            queue.lines.entry(claim.clone()).or_default().push_back((queue.next_ticket, sender));
            (queue.next_ticket, turn)
        };
        drop(arrival);
        let _leave = PlaceInLine { admission: self, claim, ticket };
        Ok(tokio::time::timeout(patience, turn).await.ok().and_then(Result::ok))
    }

    /// A component's own `max-calls` and `keep` still hold. Two calls can each wait for the other's place there, so
    /// the wait ends after `patience`. `outer` has the calls that led to this one, the outermost last.
    pub(super) async fn admit_nested(
        self: &Arc<Self>,
        component: &Component,
        outer: &[&CallScope],
        patience: Duration,
    ) -> Result<NestedSlot, Busy> {
        let caller = outer.last().and_then(|root| root.caller.clone());
        let share = self.nested.share_of_at_least(caller.as_ref(), self.limits.max_nesting.0);
        let share =
            share.share_of_at_least(outer.last().map(|root| root.policy.name.shared()), self.limits.max_nesting.0);
        let _cell = share.charge(1).ok_or(Busy::TooManyNested)?;
        let claim = Claim { is_nested: true, ..Claim::new(component, caller) };
        let is_paused_further_out = outer.iter().any(|outer| outer.policy.name == component.policy.name);
        if is_paused_further_out && (claim.is_exclusive || component.is_kept_as_server()) {
            return Err(Busy::WaitsForItself);
        }
        let has_own_limit = claim.component_limit < self.limits.max_calls.0 || claim.is_exclusive;
        if is_paused_further_out || !has_own_limit {
            return Ok(NestedSlot { _cell, _place_in_component: None });
        }
        let place = self.wait_in_line(claim, None, patience).await?.ok_or(Busy::ComponentFull)?;
        Ok(NestedSlot { _cell, _place_in_component: Some(place) })
    }

    fn slot(self: &Arc<Self>, running: &mut Counts, claim: Claim) -> Slot {
        running.add(&claim);
        Slot { admission: self.clone(), claim }
    }

    fn may_run(&self, running: &Counts, claim: &Claim) -> bool {
        if claim.is_nested {
            return running.of_component(claim) < claim.component_limit && !running.is_taken(claim);
        }
        running.has_room(self.limits.max_calls.0, claim.component_limit, claim)
            && !running.is_taken(claim)
            && self.limits.caller_calls.is_none_or(|limit| running.of_caller(claim) < limit.0)
    }
}

impl Claim {
    fn new(component: &Component, caller: Option<Arc<str>>) -> Self {
        Self {
            component: component.policy.name.shared().clone(),
            component_limit: component.policy.limits().max_calls.0,
            caller,
            is_exclusive: component.keep().is_some(),
            is_nested: false,
        }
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

    fn of_caller_in_component(&self, claim: &Claim) -> usize {
        let Some(caller) = &claim.caller else { return self.of_component(claim) };
        self.callers_of_components.get(&(claim.component.clone(), caller.clone())).copied().unwrap_or(0)
    }

    /// Whether the claim is to an instance that is in use.
    fn is_taken(&self, claim: &Claim) -> bool {
        claim.is_exclusive && self.of_caller_in_component(claim) > 0
    }

    fn is_crowded_by(&self, claim: &Claim) -> bool {
        self.total >= CROWD && self.of_component(claim) >= CROWD && self.of_caller(claim) >= CROWD
    }

    fn has_room(&self, capacity: usize, component_limit: usize, claim: &Claim) -> bool {
        let free = capacity - self.total;
        let by_component = self.of_component(claim);
        let free_for_component = room_for(by_component, free).min(component_limit.saturating_sub(by_component));
        if claim.caller.is_none() {
            return free_for_component > 0;
        }
        room_for(self.of_caller(claim), free) > 0
            && room_for(self.of_caller_in_component(claim), free_for_component) > 0
    }

    fn add(&mut self, claim: &Claim) {
        *self.components.entry(claim.component.clone()).or_default() += 1;
        if let Some(caller) = &claim.caller {
            *self.callers_of_components.entry((claim.component.clone(), caller.clone())).or_default() += 1;
        }
        if claim.is_nested {
            return;
        }
        self.total += 1;
        match &claim.caller {
            Some(caller) => *self.callers.entry(caller.clone()).or_default() += 1,
            None => self.anonymous += 1,
        }
    }

    fn remove(&mut self, claim: &Claim) {
        decrement(&mut self.components, &claim.component);
        if let Some(caller) = &claim.caller {
            decrement(&mut self.callers_of_components, &(claim.component.clone(), caller.clone()));
        }
        if claim.is_nested {
            return;
        }
        self.total -= 1;
        match &claim.caller {
            Some(caller) => decrement(&mut self.callers, caller),
            None => self.anonymous -= 1,
        }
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
