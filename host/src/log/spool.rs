//! Writes lines to stderr from a thread of its own, so that a stalled reader stalls no call.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

/// This many lines may wait for stderr. Any more are dropped.
const BACKLOG: usize = 1024;

#[derive(Clone)]
pub(crate) struct Spool {
    queue: SyncSender<Job>,
    dropped: Arc<AtomicUsize>,
}

enum Job {
    Write(String),
    Flush(SyncSender<()>),
}

impl Spool {
    pub(super) fn start() -> Self {
        let (queue, jobs) = mpsc::sync_channel(BACKLOG);
        let spool = Self { queue, dropped: Arc::default() };
        let dropped = spool.dropped.clone();
        std::thread::spawn(move || {
            for job in jobs {
                match job {
                    Job::Write(line) => drop(io::stderr().write_all(line.as_bytes())),
                    Job::Flush(done) => drop(done),
                }
                if let count @ 1.. = dropped.swap(0, Relaxed) {
                    tracing::warn!("dropped {count} log lines, as stderr was not read fast enough");
                }
            }
        });
        spool
    }

    pub(super) fn write(&self, line: String) {
        if self.queue.try_send(Job::Write(line)).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    /// Waits a moment for the lines so far to be written.
    pub(crate) fn flush(self) {
        let (done, written) = mpsc::sync_channel(0);
        std::thread::spawn(move || drop(self.queue.send(Job::Flush(done))));
        let _ = written.recv_timeout(Duration::from_secs(1));
    }
}
