//! What the server and a worker say to each other: the framed forms of `Executor` and `HostServices`.
//!
//! After [`Setup`] and [`Started`], each frame is a pair: the number of a call, and a [`ToWorker`] or an optional
//! [`FromWorker`]. With none, the worker confirms that it has stopped a call that was cancelled.

use crate::kinds::Description;
use crate::sandbox::EngineKind;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use toolcell_core::json::AsJson;
use toolcell_core::services::client::Notice;
use toolcell_core::services::{Answer, Request};
use toolcell_core::{
    Answers, Bounded, CellSettings, Denial, GuestError, Input, InstanceId, Limits, MAX_DENIALS, Returned, Usage,
};

/// A frame with no result and no tool's arguments has at most this length. The longest swaps one stored value for another.
const MAX_REQUEST: usize = 9 << 20;

/// What a waiting frame counts for beside its bytes, so that small ones are not free.
pub const FRAME_OVERHEAD: usize = 512;

/// The first thing that a worker gets, as JSON.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub name: String,
    pub settings: CellSettings,
    pub description: Description,
    /// The engine that has compiled the code which this worker is given.
    pub engine: EngineKind,
}

/// A worker's first frame says that it is confined and has loaded its code, or why not.
pub type Started = Result<(), String>;

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    Run(Box<RunCall>),
    Cancel,
    Discard(InstanceId),
    Answer { ticket: u32, answer: Answer },
}

#[derive(Serialize, Deserialize)]
pub struct RunCall {
    pub name: String,
    pub input: Input,
    pub caller: Option<String>,
    pub time_left: Duration,
    pub answers: Option<AsJson<std::sync::Arc<Answers>>>,
    pub keep: Option<InstanceId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    /// The bytes that the call's cell holds, for the server to count against its totals.
    Holds(usize),
    Notice(Notice),
    Request {
        ticket: u32,
        request: Request,
    },
    Done(Box<Done>),
}

/// The last frame of a call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub returned: Result<Returned, GuestError>,
    pub peak_memory: usize,
    /// The size of the instance that has been kept, if one has.
    pub kept_size: Option<usize>,
    pub denials: Bounded<Denial, MAX_DENIALS>,
    pub stdout: String,
    pub stderr: String,
}

impl FromWorker {
    pub fn max_length(limits: &Limits) -> usize {
        Returned::max_size(limits).max(MAX_REQUEST)
    }

    /// Reads no more of a frame than its call's number, and whether it has a message.
    pub fn address(frame: &[u8]) -> Option<(u64, bool)> {
        postcard::take_from_bytes(frame).ok().map(|(address, _)| address)
    }

    pub fn decode(frame: &[u8]) -> Option<Self> {
        let ((_, message), []) = postcard::take_from_bytes::<(u64, Option<Self>)>(frame).ok()? else { return None };
        let may_be_long = matches!(message, Some(Self::Done(_) | Self::Request { request: Request::Tools(_), .. }));
        message.filter(|_| may_be_long || frame.len() <= MAX_REQUEST)
    }
}

impl Done {
    pub fn new(returned: Result<Returned, GuestError>, usage: Usage) -> Self {
        let Usage { peak_memory, denials, stdout, stderr, .. } = usage;
        Self { returned, peak_memory, kept_size: None, denials: Bounded(denials), stdout, stderr }
    }
}
