//! What is known of a call once it has ended.

use super::{CallError, CallInfo, CallOutcome, Incident};
use std::time::Duration;
use toolcell_core::{FaultKind, Usage};

pub(super) struct Summary<'a> {
    pub(super) info: &'a CallInfo,
    /// A call has one if it may make others.
    pub(super) id: Option<&'a str>,
    pub(super) ending: Ending,
    pub(super) incident: Option<&'a Incident>,
    pub(super) usage: &'a Usage,
    pub(super) elapsed: Duration,
}

/// The `outcome` of the metrics and the audit trail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ending {
    Ok,
    /// The guest's own error, or a question that got no answer.
    Error,
    InputRequired,
    /// The request was refused for its form before a guest started.
    Invalid,
    Forbidden,
    /// It needed a person's approval, and has not got it.
    Unapproved,
    Throttled,
    Busy,
    Cancelled,
    Fault(FaultKind),
}

impl Ending {
    pub(super) fn of(outcome: &Result<CallOutcome, CallError>) -> Self {
        match outcome {
            Ok(CallOutcome::Complete { result, .. }) if result.is_error() => Self::Error,
            Ok(CallOutcome::Complete { .. }) => Self::Ok,
            Ok(CallOutcome::InputRequired { .. }) => Self::InputRequired,
            Err(error) => Self::of_error(error),
        }
    }

    pub(super) fn of_error(error: &CallError) -> Self {
        match error {
            CallError::Forbidden | CallError::LacksScope(_) => Self::Forbidden,
            CallError::Unapproved(_) => Self::Unapproved,
            CallError::Throttled(..) => Self::Throttled,
            CallError::Busy(_) | CallError::Unrecorded => Self::Busy,
            CallError::BadArguments(_) => Self::Invalid,
            CallError::Failed(_) | CallError::Unanswered(_) => Self::Error,
            CallError::Fault(incident) => Self::Fault(incident.kind()),
        }
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::InputRequired => "input_required",
            Self::Invalid => "invalid",
            Self::Forbidden => "forbidden",
            Self::Unapproved => "unapproved",
            Self::Throttled => "throttled",
            Self::Busy => "busy",
            Self::Cancelled => "cancelled",
            Self::Fault(_) => "fault",
        }
    }
}

pub(super) fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
