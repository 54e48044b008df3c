//! Holds a worker to its limits from outside, since one that has been taken over keeps none by itself.

use std::collections::VecDeque;
use std::time::Duration;
use toolcell_cell::KEEP_RESIDENT;
use toolcell_core::system::{private_memory, status_figure};
use toolcell_core::{Limits, Size};

pub(super) const INTERVAL: Duration = Duration::from_millis(250);
/// Memory that a call has freed may stay with the worker's allocator for this many intervals.
const LINGERING: usize = 16;
/// A worker may hold this much for itself.
const OWN_MEMORY: usize = 192 << 20;
const MAX_THREADS: usize = 2048;
const ENFILE: i32 = 23;
const EMFILE: i32 = 24;

pub(super) struct Watchdog {
    status_file: String,
    /// A worker may hold this much with no call. Its code counts against it if that came from memory and not from a file.
    own: usize,
    /// One call may grow by this much, and copy its result, before the worker gets to report it.
    unreported: usize,
    /// What the worker's calls could account for in each of the last intervals.
    recent: VecDeque<usize>,
    /// How many checks ago it last held too much. One such moment may be a report that is still on its way.
    last_over: Option<usize>,
}

impl Watchdog {
    pub(super) fn new(process: u32, code_size: usize, limits: &Limits) -> Self {
        let unreported = limits.memory.0.saturating_add(limits.max_output.0.saturating_mul(4));
        Self {
            status_file: format!("/proc/{process}/status"),
            own: OWN_MEMORY + code_size,
            unreported,
            recent: VecDeque::new(),
            last_over: None,
        }
    }

    /// `paid` is the most that the worker's calls have paid for since the last check, or `None` if it had none.
    /// Each of the `most_cells` that it has had at once may have left warm pages in the pool.
    ///
    /// The error completes a sentence that starts "the worker".
    pub(super) fn check(&mut self, paid: Option<usize>, most_cells: usize) -> Result<(), String> {
        self.recent.push_front(paid.map_or(0, |paid| paid.saturating_mul(2).saturating_add(self.unreported)));
        self.recent.truncate(LINGERING);
        let allowed =
            self.recent.iter().max().map_or(0, |most| most.saturating_add(self.own + most_cells * KEEP_RESIDENT));

        let status = match std::fs::read_to_string(&self.status_file) {
            Ok(status) => status,
            // The server is short of descriptors for now, which is no fault of the worker's.
            Err(error) if matches!(error.raw_os_error(), Some(ENFILE | EMFILE)) => return Ok(()),
            Err(error) => return Err(format!("cannot be watched: {error}")),
        };
        let is_over = private_memory(&status).is_none_or(|bytes| bytes > allowed);
        let was_over = self.last_over.is_some();
        self.last_over =
            if is_over { Some(0) } else { self.last_over.map(|ago| ago + 1).filter(|ago| *ago < LINGERING) };
        if is_over && was_over {
            return Err(format!("held more memory than the {} that its calls account for", Size::mib(allowed >> 20)));
        }
        match status_figure(&status, "Threads") {
            Some(threads) if threads > MAX_THREADS => Err(format!("had more than {MAX_THREADS} threads")),
            _ => Ok(()),
        }
    }
}
