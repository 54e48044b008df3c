//! What the host and a worker say to each other. Each frame belongs to one call, whose number is in its header.

use crate::config::{Limits, WorkerSettings};
use crate::guest::{Description, GuestError, Input, RelayedOutcome, RoundOutcome};
use crate::runtime::Bounded;
use crate::sandbox::broker::{BrokerAnswer, BrokerRequest};
use crate::sandbox::{CallScope, Denial, Fault, FaultKind, MAX_DENIALS, Remedy, TAIL, Usage};
use crate::text;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A frame with no result and no tool's arguments has at most this length. The longest is a swap of one stored value for another.
const MAX_REQUEST: usize = 9 << 20;
const MAX_FRAMES_OF_STACK: usize = 32;

/// The first thing that a worker gets, as JSON. Its code and its folders follow as open files.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) name: String,
    pub(super) settings: WorkerSettings,
    pub(super) description: Description,
    /// The folder in which a command's scratch folders are made.
    pub(super) scratch: Option<PathBuf>,
    pub(super) failpoint: Option<String>,
}

/// A worker's first frame says that it is confined and has loaded its code, or why not.
pub(super) type Started = Result<(), String>;

#[derive(Serialize, Deserialize)]
pub(super) enum ToWorker {
    Call(Box<Request>),
    Cancel,
    /// The number in the header is that of a kept instance.
    Discard,
    Answer {
        ticket: u32,
        answer: BrokerAnswer,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) name: String,
    /// The item as its author lists it, in JSON. Only an HTTP handler needs it.
    pub(super) entry: Option<String>,
    pub(super) input: Input,
    pub(super) caller: Option<String>,
    pub(super) time_left: std::time::Duration,
    /// The answers of earlier rounds, in JSON.
    pub(super) answers: Option<String>,
    pub(super) meta: String,
    /// The number of the instance to use and to keep. The worker makes it if it has none.
    pub(super) keep: Option<u64>,
    /// Whether the guest can ask each of [`QUESTION_KINDS`].
    pub(super) can_ask: [bool; QUESTION_KINDS.len()],
}

pub(super) const QUESTION_KINDS: [&str; 5] = ["form", "url", "sampling", "sampling-tools", "roots"];

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    Holds(Holdings),
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log { level: u8, json: String },
    ListChanged(String),
    ResourceUpdated(String),
    Ask { ticket: u32, request: BrokerRequest },
    Done(Box<Done>),
}

/// What a call's cell holds, for the host to count against its totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    pub memory: usize,
    pub files: usize,
}

/// The last frame of a call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub ending: WorkerOutcome,
    pub peak_memory: usize,
    /// The size of the instance that has been kept, if one has.
    pub kept_size: Option<usize>,
    pub denials: Bounded<Denial, MAX_DENIALS>,
    pub looked_for_folders: bool,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerOutcome {
    Outcome(RelayedOutcome),
    BadArguments(String),
    Fault { kind: FaultKind, message: String, backtrace: Bounded<String, MAX_FRAMES_OF_STACK> },
}

impl FromWorker {
    pub fn max_length(limits: &Limits) -> usize {
        RelayedOutcome::max_size(limits).max(MAX_REQUEST)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, &'static str> {
        match postcard::take_from_bytes(bytes) {
            Ok((frame @ (Self::Done(_) | Self::Ask { request: BrokerRequest::Tools(_), .. }), [])) => Ok(frame),
            Ok((frame, [])) if bytes.len() <= MAX_REQUEST => Ok(frame),
            _ => Err("sent a frame that cannot be read"),
        }
    }
}

impl Done {
    pub fn new(ending: WorkerOutcome, usage: Usage) -> Self {
        let Usage { peak_memory, denials, looked_for_folders, stdout, stderr, .. } = usage;
        Self { ending, peak_memory, kept_size: None, denials: Bounded(denials), looked_for_folders, stdout, stderr }
    }

    /// Puts the worker's account of the call on record, as bounded text.
    pub fn record(self, scope: &CallScope) -> WorkerOutcome {
        for Denial { request, remedy } in self.denials.0 {
            let remedy = match remedy {
                Remedy::Grant(line) => Remedy::Grant(text::line(&line, 1000)),
                Remedy::Never(why) => Remedy::Never(text::line(&why, 1000)),
            };
            scope.access.deny(text::line(&request, 1000), remedy);
        }
        if self.looked_for_folders {
            scope.access.look_for_folders_in_vain();
        }
        // A byte that is no UTF-8 has become three.
        let tail = |printed: String| printed[..printed.floor_char_boundary(4 * TAIL)].to_owned();
        scope.access.keep_printed(tail(self.stdout), tail(self.stderr));
        self.ending
    }
}

impl WorkerOutcome {
    #[cfg(target_os = "linux")]
    pub(super) fn of_fault(Fault { kind, message, backtrace }: Fault) -> Self {
        Self::Fault { kind, message, backtrace: Bounded(backtrace) }
    }

    /// Checks it as a guest's result is checked. `size` is the length of its frame.
    pub fn read(self, input: &Input, scope: &CallScope, size: usize) -> Result<RoundOutcome, GuestError> {
        match self {
            Self::Outcome(outcome) => Ok(outcome.read(input, scope, size)?),
            Self::BadArguments(why) => Err(GuestError::BadArguments(text::line(&why, 4000))),
            Self::Fault { kind, message, backtrace } => {
                let backtrace = backtrace.0.iter().map(|frame| text::line(frame, 300)).collect();
                Err(Fault { backtrace, ..Fault::new(kind, &message[..message.floor_char_boundary(16 * 1024)]) }.into())
            }
        }
    }
}
