//! `poll_oneoff`. Files and the standard streams are always ready, so it only ever waits for a clock.

use super::{WasiResult, trap};
use crate::sandbox::CellState;
use std::time::Duration;
use toolcell_core::{Fault, FaultKind};
use wasmtime_wasi::p1::types::{
    Errno, Event, EventFdReadwrite, Eventrwflags, Eventtype, Subclockflags, Subscription, SubscriptionU,
};
use wiggle::{GuestMemory, GuestPtr};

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
        let shortest = waits.iter().map(|(wait, _)| *wait).min().ok_or(Errno::Inval)?;
        if !shortest.is_zero() {
            tokio::time::sleep(shortest).await;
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
        let mut ready = |fd, ty| (Duration::ZERO, ty, if self.open(fd).is_ok() { Errno::Success } else { Errno::Badf });
        let (wait, type_, error) = match subscription.u {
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
