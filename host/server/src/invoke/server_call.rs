//! One round of a call of a server on stdio, in its caller's instance.

use super::round::Round;
use super::{Arrival, Call, CallError, Invoker, Unanswered};
use crate::outcome::RoundOutcome;
use crate::services::{NestedCalls, RoundServices};
use parking_lot::Mutex;
use std::sync::Arc;
use toolcell_core::{Answers, CallScope, Executor, FaultKind, GuestError, ServerInput};

const ANSWER_ASTRAY: &str = "the instance that asked has ended, or runs on another replica; start the call again, and \
    have the balancer send all requests of one caller to one replica";

impl Invoker {
    /// It also gives the instance's mark. One that has ended before it read the request is replaced, once.
    pub(super) async fn call_server(
        self: &Arc<Self>,
        (call, scope): (&Call, &Arc<CallScope>),
        arrival: Option<Arrival>,
        answers: Option<Arc<Answers>>,
        nested_calls: Option<Arc<dyn NestedCalls>>,
        executor: &Arc<dyn Executor>,
    ) -> Result<(RoundOutcome, Option<String>), CallError> {
        let (info, arrival, checkers) = (&call.info, &Mutex::new(arrival), &self.checkers);
        let mark = answers.as_ref().and_then(|answers| answers.instance.as_deref());
        let mut may_try_again = mark.is_none();
        loop {
            let used = self.servers.take((&info.item.component, &info.caller, scope), executor, mark);
            let mut used = used.ok_or_else(|| CallError::Unanswered(Unanswered::Refused(ANSWER_ASTRAY.into())))?;
            let (shared, link) = (self.servers.starter.services.clone(), used.server().begin_call(call.peer.clone()));
            let services =
                &RoundServices::new(shared, info.grantee(scope), link, nested_calls.clone(), Default::default());
            let (answers, keep) = (answers.clone(), Some(used.instance().id));
            let outcome =
                Round { call, scope, answers, executor: &**executor, services, checkers, keep, arrival }.play().await;
            let has_gone_well = matches!(&outcome, Ok(RoundOutcome::Complete(result)) if !result.is_error());
            let mut outcome = match (outcome, used.server().end_call(scope, has_gone_well)) {
                (Err(GuestError::InstanceGone), _) if std::mem::take(&mut may_try_again) => continue,
                // It may have exited after its answer, which then stands.
                (Ok(_), Some(fault)) if fault.kind != FaultKind::Exit => return Err(fault.into()),
                (Err(GuestError::InstanceGone), Some(fault)) => return Err(fault.into()),
                (outcome, _) => outcome?,
            };
            used.awaits_answers = matches!(outcome, RoundOutcome::InputRequired(_));
            if let RoundOutcome::Complete(result) = &mut outcome {
                used.instance().tell_of_earlier_loss(result);
            }
            if !used.awaits_answers && used.server().take_list_change() {
                let _ = tokio::time::timeout(scope.time_left(), used.read_lists_again(ServerInput::List)).await;
            }
            let is_unfinished = !used.awaits_answers && used.server().take_pending_work();
            if let Some(instance) = used.hold().filter(|_| is_unfinished) {
                self.finish_work(info, instance, scope.time_left()).await;
            }
            return Ok((outcome, Some(used.instance().mark.clone())));
        }
    }
}
