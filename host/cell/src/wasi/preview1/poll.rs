//! `poll_oneoff`. Files and a command's streams are always ready, so it waits only for a clock or a server's input.

use super::{WasiResult, trap};
use crate::sandbox::{CellState, Open};
use std::time::Duration;
use toolcell_core::{Fault, FaultKind};
use wasmtime_wasi::p1::types::{
    Errno, Event, EventFdReadwrite, Eventrwflags, Eventtype, Subclockflags, Subscription, SubscriptionU,
};
use wiggle::{GuestMemory, GuestPtr};

/// Stands for a wait that input ends. No clock can be set that far ahead.
const UNTIL_INPUT: Duration = Duration::MAX;

impl CellState {
    /// `read` gives the subscription at an index, as the two versions of WASI lay them out differently.
    pub(super) async fn poll(
        &mut self,
        memory: &mut GuestMemory<'_>,
        count: u32,
        read: impl Fn(&GuestMemory, u32) -> WasiResult<Subscription>,
        events: GuestPtr<Event>,
    ) -> WasiResult<u32> {
        let limit = self.scope().limits().max_handles;
        if count as usize > limit.0 {
            return Err(trap(Fault::limit(FaultKind::Resource, "waited for more events than", limit, "max-handles")));
        }
        let waits = (0..count).map(|index| Ok(self.wait_of(read(memory, index)?))).collect::<WasiResult<Vec<_>>>()?;
        let mut shortest = waits.iter().map(|(wait, _)| *wait).min().ok_or(Errno::Inval)?;
        let waits_for_input = waits.iter().any(|(wait, _)| *wait == UNTIL_INPUT);
        match self.process().server.as_ref().filter(|_| waits_for_input) {
            _ if shortest.is_zero() => {}
            Some(server) if tokio::time::timeout(shortest, server.pipes.wait_for_input()).await.is_ok() => {
                shortest = UNTIL_INPUT
            }
            Some(_) => {}
            None => tokio::time::sleep(shortest).await,
        }
        let mut due = 0;
        for (_, event) in waits.into_iter().filter(|(wait, _)| *wait == shortest) {
            memory.write(events.add(due)?, event)?;
            due += 1;
        }
        Ok(due)
    }

    /// How long it takes until the event happens.
    fn wait_of(&mut self, subscription: Subscription) -> (Duration, Event) {
        let lacks_input = matches!(&subscription.u, SubscriptionU::FdRead(file) if matches!(self.open(file.file_descriptor), Ok(Open::Stdin)))
            && self.process().server.as_ref().is_some_and(|server| !server.pipes.poll_input());
        let mut ready = |fd, ty| (Duration::ZERO, ty, if self.open(fd).is_ok() { Errno::Success } else { Errno::Badf });
        let (wait, type_, error) = match subscription.u {
            SubscriptionU::FdRead(_) if lacks_input => (UNTIL_INPUT, Eventtype::FdRead, Errno::Success),
            SubscriptionU::FdRead(file) => ready(file.file_descriptor, Eventtype::FdRead),
            SubscriptionU::FdWrite(file) => ready(file.file_descriptor, Eventtype::FdWrite),
            SubscriptionU::Clock(clock) => {
                let is_absolute = clock.flags.contains(Subclockflags::SUBSCRIPTION_CLOCK_ABSTIME);
                let start = if is_absolute { self.process().now(clock.id) } else { Duration::ZERO };
                (Duration::from_nanos(clock.timeout).saturating_sub(start), Eventtype::Clock, Errno::Success)
            }
        };
        let fd_readwrite =
            EventFdReadwrite { nbytes: (type_ != Eventtype::Clock).into(), flags: Eventrwflags::empty() };
        (wait, Event { userdata: subscription.userdata, error, type_, fd_readwrite })
    }
}
