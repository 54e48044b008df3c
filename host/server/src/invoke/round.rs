//! One entry into a guest: the arguments are checked, the executor runs it, and what it has returned is checked.
//!
//! This is the same for every kind of file, and wherever the cell is.

use super::reader::read_returned;
use super::{Arrival, Call};
use crate::outcome::RoundOutcome;
use crate::schema::{CheckerPool, Checking};
use crate::services::RoundServices;
use parking_lot::Mutex;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use toolcell_core::{Answers, CallScope, CellCall, Executor, GuestError, Input, InstanceId, Returned, lane};

pub(super) struct Round<'a> {
    pub(super) call: &'a Call,
    pub(super) scope: &'a Arc<CallScope>,
    pub(super) answers: Option<Arc<Answers>>,
    pub(super) executor: &'a dyn Executor,
    pub(super) services: &'a RoundServices,
    pub(super) checkers: &'a Arc<CheckerPool>,
    pub(super) keep: Option<InstanceId>,
    /// The caller's later requests wait for this, so that a server reads them in the order in which they came.
    pub(super) arrival: &'a Mutex<Option<Arrival>>,
}

impl Round<'_> {
    pub(super) async fn play(&self) -> Result<RoundOutcome, GuestError> {
        let (item, scope) = (&self.call.info.item, self.scope);
        let returned = self.check_and_run().await?;
        let size = returned.heap_size();
        let memory = scope.memory.reserve(size)?;
        lane::before_work_on(size).await;
        let max_bytes = item.component.kind.max_result(scope.limits());
        let outcome = read_returned(returned, memory, &self.call.input, scope.limits(), max_bytes)?;
        if let (Some(tool), RoundOutcome::Complete(result)) = (item.tool(), &outcome)
            && !result.is_error()
        {
            let structured = result.structured.as_ref().map(|json| json.get());
            scope.within_deadline(pin!(tool.check_structured(self.checking(), structured))).await?;
        }
        Ok(outcome)
    }

    async fn check_and_run(&self) -> Result<Returned, GuestError> {
        let Call { info, input, .. } = self.call;
        let (Input::Tool(json), Some(tool)) = (input, info.item.tool()) else { return self.run(input).await };
        if !info.item.component.kind.decodes_arguments() {
            let checked = self.scope.within_deadline(pin!(tool.check_arguments(self.checking(), json.get()))).await?;
            return self.run(&Input::Tool(json.part(&checked.json))).await;
        }
        // No code of the guest's has run if its arguments could not be decoded, so it is safe to try again.
        let why = match self.run(input).await {
            Err(GuestError::BadArguments(why)) => why,
            returned => return returned,
        };
        let converting = Box::pin(tool.convert_arguments(self.checking(), json.get()));
        match self.scope.within_deadline(pin!(converting)).await? {
            Some(converted) => self.run(&Input::Tool(json.part(&converted.json))).await,
            None => Err(GuestError::BadArguments(why)),
        }
    }

    async fn run(&self, input: &Input) -> Result<Returned, GuestError> {
        let call = CellCall {
            name: self.call.info.item.name(),
            input,
            answers: self.answers.clone(),
            scope: self.scope,
            services: self.services.for_cell(),
            keep: self.keep,
        };
        let mut running = self.executor.run(call);
        let arrival = self.arrival.lock().take();
        if let Some(_arrival) = arrival
            && let Poll::Ready(returned) = futures_util::poll!(&mut running)
        {
            return returned;
        }
        running.await
    }

    fn checking(&self) -> Checking<'_> {
        let is_for_server = self.call.info.item.component.is_foreign_server();
        Checking { scope: self.scope, checkers: self.checkers, is_for_server }
    }
}
