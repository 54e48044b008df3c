//! Where a call's cell is made: in this process, or in its component's worker.

use super::kept::Kept;
use crate::catalog::Item;
use crate::guest::{GuestCall, GuestError, Input, KeptCell, Program, RoundOutcome};
use crate::worker::{Lease, RemoteCell, WorkerCall};

pub(super) enum Runner<'a> {
    Here(&'a Program),
    Worker(Lease),
}

impl Runner<'_> {
    /// The caller's kept instance if it is in this place, or else room for a new one.
    pub(super) fn adopt(&self, kept: Option<Kept>) -> Kept {
        match (self, kept) {
            (Self::Here(_), Some(kept @ Kept::Here(_))) => kept,
            (Self::Here(_), _) => Kept::Here(KeptCell::default()),
            (Self::Worker(lease), Some(Kept::InWorker(cell))) if cell.is_in(lease) => Kept::InWorker(cell),
            (Self::Worker(lease), _) => Kept::InWorker(RemoteCell::new(lease)),
        }
    }

    pub(super) async fn run<'a>(
        &self,
        mut call: GuestCall<'a>,
        item: &Item,
        input: &Input,
        kept: Option<&'a Kept>,
    ) -> Result<RoundOutcome, GuestError> {
        match self {
            Self::Here(program) => {
                call.kept = if let Some(Kept::Here(cell)) = kept { Some(cell) } else { None };
                program.call(&call, item.entry(), item.tool(), input).await
            }
            Self::Worker(lease) => {
                let kept = if let Some(Kept::InWorker(cell)) = kept { Some(cell) } else { None };
                Box::pin(WorkerCall { lease, call: &call, item, kept }.run(input)).await
            }
        }
    }
}
