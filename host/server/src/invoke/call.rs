//! What goes into a call, and what comes out.

use super::{Arrival, Busy};
use crate::catalog::{Component, Item};
use crate::config::Caller;
use crate::executor::Unavailable;
use crate::outcome::{Complete, Failure, Question};
use crate::services::{ClientLink, Grantee};
use crate::telemetry::SpanHandle;
use futures_util::future::BoxFuture;
use serde_json::Value;
use serde_json::value::RawValue;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;
use toolcell_core::json::SharedText;
use toolcell_core::{Answers, CallScope, Charge, Fault, FaultKind, GuestError, Input, Rate, Usage};

/// Who calls what. It is all that rights, rates and records need.
pub(crate) struct CallInfo {
    pub item: Item,
    pub caller: Arc<Caller>,
    /// The audit record gives this as the method.
    pub method: &'static str,
    /// The arguments as they were sent, for an audit trail that keeps them.
    pub arguments: Option<SharedText>,
    pub traceparent: Option<String>,
    /// The span that stands for this call in a trace.
    pub span: SpanHandle,
    /// The call that makes this one, if no client does.
    pub parent: Option<Arc<Parent>>,
}

/// A call that may make others.
pub(crate) struct Parent {
    /// The audit trail ties the calls together by this.
    pub(super) id: String,
    pub(super) scope: Arc<CallScope>,
    pub(super) parent: Option<Arc<Parent>>,
    /// The calls that it has led to, on any level.
    pub(super) calls_made: AtomicUsize,
}

impl Parent {
    /// This call, and then each one further out.
    pub(super) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |call| call.parent.as_deref())
    }
}

pub(crate) struct Call {
    pub info: CallInfo,
    pub input: Input,
    /// What earlier rounds have found out, if the caller brings that along.
    pub answers: Option<Arc<Answers>>,
    pub approval: Approval,
    pub peer: Arc<dyn Peer>,
    /// Its place among the caller's requests, if a kept instance could get them in the wrong order.
    pub arrival: Option<Arrival>,
}

/// What the user has said of this very call, in an earlier round.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Approval {
    Unasked,
    Given,
    Declined,
}

/// Each case completes a sentence that starts with the tool's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unapproved {
    #[error("was not run, as the user has not approved this call")]
    Declined,
    #[error("was not run: it needs the user's approval, but {0}")]
    CannotAsk(String),
}

/// Each with the key that its answer goes under.
pub(crate) type Questions = Vec<(String, Question)>;

/// Whoever waits for a call. It takes the call's progress, logs and questions.
pub(crate) trait Peer: ClientLink {
    /// A wait, if the peer has so much left to read that no more should be made for it.
    fn backlog(&self) -> Option<BoxFuture<'_, ()>>;
    /// The call has a slot, so it will not be turned away as busy.
    fn admitted(&self);
    /// The peer of a call that this peer's call makes. It passes on logs and changes, and no question of the guest's.
    fn for_nested(&self, component: &Arc<Component>) -> Arc<dyn Peer>;
    fn ask(&self, questions: Questions) -> BoxFuture<'_, Result<Asked, Unanswered>>;
    /// The host's own question. It may be put for a nested call too, where the outer one need not end for that.
    fn ask_for_approval(&self, question: Questions) -> BoxFuture<'_, Result<Asked, Unanswered>>;
}

pub(crate) enum Asked {
    Answered(Vec<(String, Box<RawValue>)>),
    /// The peer will take these away, and come back with a new call.
    Deferred(Questions),
}

pub(crate) enum Unanswered {
    /// The peer lacks this, which these capabilities would declare.
    Unsupported(&'static str, Value),
    /// The text completes a sentence that ends in "but".
    Refused(String),
}

pub(crate) struct Finished {
    pub outcome: Result<CallOutcome, CallError>,
    pub usage: Usage,
}

pub(crate) enum CallOutcome {
    Complete {
        result: Complete,
        /// Pays for a large reply until it has been sent.
        reply_memory: Option<Charge>,
    },
    InputRequired {
        questions: Questions,
        answers: Answers,
        /// Whether the question is the host's own, so that no guest has run yet.
        awaits_approval: bool,
    },
}

/// Why a call has no result of the guest's.
pub(crate) enum CallError {
    /// The caller's rights do not cover the item. To that caller it must look as if there were none.
    Forbidden,
    /// The caller could ask its issuer for these scopes, which would cover the item.
    LacksScope(Arc<str>),
    /// The caller has exceeded this rate, and may try again after this time.
    Throttled(Rate, Duration),
    Busy(Busy),
    /// The audit file has failed, and no call runs unrecorded.
    Unrecorded,
    BadArguments(String),
    Failed(Failure),
    Unanswered(Unanswered),
    Unapproved(Unapproved),
    Fault(Box<Incident>),
}

/// A fault, under the number by which the operator finds it in the log.
pub(crate) struct Incident {
    pub id: String,
    pub fault: Fault,
}

impl Incident {
    pub(crate) fn new(fault: Fault) -> Self {
        Self { id: toolcell_core::random_hex::<8>(), fault }
    }

    pub(crate) fn kind(&self) -> FaultKind {
        self.fault.kind
    }
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(Incident::new(fault)))
    }
}

impl From<Busy> for CallError {
    fn from(busy: Busy) -> Self {
        Self::Busy(busy)
    }
}

impl From<Unavailable> for CallError {
    fn from(reason: Unavailable) -> Self {
        match reason {
            Unavailable::AllWorkersBusy(limit) => Self::Busy(Busy::NoWorker(limit)),
            Unavailable::Failed(fault) => fault.into(),
        }
    }
}

impl From<GuestError> for CallError {
    fn from(error: GuestError) -> Self {
        match error {
            GuestError::BadArguments(why) => Self::BadArguments(why),
            GuestError::Fault(fault) => fault.into(),
            GuestError::InstanceGone => Fault::new(FaultKind::Exit, "ended before it could take the call").into(),
        }
    }
}

impl CallInfo {
    /// The same caller and item, for a record of something that no client has asked for.
    pub(super) fn without_request(&self, method: &'static str) -> Self {
        let (item, caller, traceparent) = (self.item.clone(), self.caller.clone(), self.traceparent.clone());
        Self { item, caller, method, arguments: None, traceparent, span: SpanHandle::default(), parent: None }
    }

    pub(super) fn grantee(&self, scope: &Arc<CallScope>) -> Grantee {
        Grantee { scope: scope.clone(), settings: self.item.component.settings.clone(), span: self.span.clone() }
    }
}
