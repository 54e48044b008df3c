//! What a call has done beside its result: what it reached, was denied, and printed.

use super::{Fault, Lacking};
use crate::settings::{ComponentName, Origin};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub const MAX_DENIALS: usize = 8;
/// A record names this many of the files that its call has changed.
pub const MAX_FILES_NAMED: usize = 32;
/// This much of the end of a guest's stdout and stderr is kept for the log.
pub const PRINTED_TAIL: usize = 4096;

/// Something that a guest tried and was not granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    /// The client reads this too, so it names nothing of the host.
    pub request: String,
    pub remedy: Remedy,
}

/// What the operator is told of a denial, in the log alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remedy {
    /// `toolcell grant` can offer this.
    Offer(Lacking),
    /// The line of config that would allow it, which the operator has to complete.
    Grant(String),
    /// Why nothing would.
    Never(String),
}

impl Denial {
    /// The line that the operator reads.
    pub fn explain(&self, component: &ComponentName) -> String {
        match &self.remedy {
            Remedy::Offer(lacking) => format!(
                "denied {}; to allow it, run `toolcell grant {component}`, or add under [components.{component}]: {}",
                self.request,
                lacking.line()
            ),
            Remedy::Grant(line) => {
                format!("denied {}; to allow it, add under [components.{component}]: {line}", self.request)
            }
            Remedy::Never(why) => format!("denied {}; {why}", self.request),
        }
    }
}

impl Remedy {
    pub fn offer(lacking: Lacking) -> Self {
        Self::Offer(lacking.sanitized())
    }

    pub fn grant(line: impl Into<String>) -> Self {
        Self::Grant(line.into())
    }

    pub fn never(why: &str) -> Self {
        Self::Never(why.into())
    }
}

/// What the cells of one call did, however they ended.
#[derive(Default)]
pub struct Usage {
    pub peak_memory: usize,
    pub origins: Vec<Origin>,
    /// The host's paths of what it has changed inside its grants. One more than are named tells that there are others.
    pub files_written: Vec<String>,
    pub denials: Vec<Denial>,
    /// The last path outside every grant that the guest tried. Many runtimes try some whether they need them or not,
    /// so it counts as a denial only if the call fails.
    pub missed_path: Option<Denial>,
    /// The end of what the guest printed on stdout, unless that is its result.
    pub stdout: String,
    /// The end of what the guest printed on stderr.
    pub stderr: String,
}

/// Collects the [`Usage`] of one call, also from the tasks that carry its HTTP requests.
#[derive(Default)]
pub struct UsageLog {
    usage: Mutex<Usage>,
    fault: Mutex<Option<Fault>>,
}

impl UsageLog {
    pub fn deny(&self, request: impl Into<String>, remedy: Remedy) {
        let denial = Denial { request: request.into(), remedy };
        let denials = &mut self.usage.lock().denials;
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            denials.push(denial);
        }
    }

    /// Moves here what a server's instance has done of late, as that was done for this call.
    pub fn take_over(&self, instance: &Self) {
        let Usage { origins, files_written, denials, missed_path, .. } = instance.take_usage();
        files_written.into_iter().for_each(|path| self.note_written(path));
        origins.iter().for_each(|origin| self.reach(origin));
        denials.into_iter().for_each(|Denial { request, remedy }| self.deny(request, remedy));
        missed_path.into_iter().for_each(|denial| self.miss_path(denial));
    }

    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut self.usage.lock())
    }

    /// The list is no longer than `max-requests`.
    pub fn reach(&self, origin: &Origin) {
        let origins = &mut self.usage.lock().origins;
        if !origins.contains(origin) {
            origins.push(origin.clone());
        }
    }

    pub fn note_written(&self, path: String) {
        let files = &mut self.usage.lock().files_written;
        if files.len() <= MAX_FILES_NAMED && !files.contains(&path) {
            files.push(path);
        }
    }

    pub fn miss_path(&self, denial: Denial) {
        self.usage.lock().missed_path = Some(denial);
    }

    pub fn keep_printed(&self, stdout: String, stderr: String) {
        let usage = &mut self.usage.lock();
        usage.stdout = stdout;
        usage.stderr = stderr;
    }

    /// Notes a limit that was reached where the guest could only be handed an error. The call ends with it.
    pub fn fail(&self, fault: Fault) {
        self.fault.lock().get_or_insert(fault);
    }

    pub fn take_fault(&self) -> Option<Fault> {
        self.fault.lock().take()
    }
}
