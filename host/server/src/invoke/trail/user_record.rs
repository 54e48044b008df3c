//! The record that is kept without any config. No call waits for it, and no trouble with it fails one.

use super::append::{append_whole, open_file};
use super::line::Line;
use parking_lot::{Condvar, Mutex};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};
use toolcell_core::Supervisor;

/// At this size the newer file becomes the older one.
const MAX_FILE: u64 = 8 << 20;
/// Lines are dropped while this many bytes wait for a slow disk.
const MAX_WAITING: usize = 4 << 20;
/// Lines are gathered for this long, so that a call costs no system call and wakes no thread.
const GATHERING: Duration = Duration::from_millis(100);
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// Its thread ends with its last clone.
#[derive(Clone)]
pub(in crate::invoke) struct UserRecord(Arc<Owner>);

struct Owner(Arc<Writer>);

struct Writer {
    /// The older and the newer.
    files: [PathBuf; 2],
    waiting: Mutex<Waiting>,
    has_news: Condvar,
    /// Whether the last write has failed. This is locked during a write, which keeps the lines in order.
    is_failing: Mutex<bool>,
}

#[derive(Default)]
struct Waiting {
    lines: String,
    dropped: usize,
    is_closed: bool,
}

impl UserRecord {
    pub(super) fn start(files: [PathBuf; 2], supervisor: &Supervisor) -> io::Result<Self> {
        let writer = Writer { files, waiting: Mutex::default(), has_news: Condvar::new(), is_failing: false.into() };
        let writer = Arc::new(writer);
        let this = Self(Arc::new(Owner(writer.clone())));
        supervisor.thread("record", move || {
            while writer.wait_for_lines() {
                std::thread::sleep(GATHERING);
                writer.write_what_waits();
            }
            Ok(())
        })?;
        Ok(this)
    }

    pub(super) fn add(&self, line: &Line) {
        let (text, writer) = (line.to_text(), &self.0.0);
        let waiting = &mut *writer.waiting.lock();
        if waiting.lines.len() >= MAX_WAITING {
            waiting.dropped += 1;
            return;
        }
        waiting.lines.push_str(&text);
        writer.has_news.notify_one();
    }

    pub(super) async fn flush(&self) {
        let writer = self.0.0.clone();
        let _ =
            tokio::time::timeout(FLUSH_PATIENCE, tokio::task::spawn_blocking(move || writer.write_what_waits())).await;
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.waiting.lock().is_closed = true;
        self.0.has_news.notify_one();
    }
}

impl Writer {
    /// Says whether there are any.
    fn wait_for_lines(&self) -> bool {
        let mut waiting = self.waiting.lock();
        self.has_news.wait_while(&mut waiting, |it| it.lines.is_empty() && !it.is_closed);
        !waiting.lines.is_empty()
    }

    fn write_what_waits(&self) {
        let is_failing = &mut *self.is_failing.lock();
        let (lines, dropped) = {
            let waiting = &mut *self.waiting.lock();
            (std::mem::take(&mut waiting.lines), std::mem::take(&mut waiting.dropped))
        };
        if dropped > 0 {
            tracing::warn!("{dropped} calls are not in the record, as it could not be written fast enough");
        }
        if lines.is_empty() {
            return;
        }
        let written = self.append(&lines);
        if let (Err(error), false) = (&written, *is_failing) {
            let remedy = "set XDG_DATA_HOME to a folder that can be written, or `record = false` in the config";
            tracing::warn!("calls are not recorded in {}: {error}; {remedy}", self.files[1].display());
        }
        *is_failing = written.is_err();
    }

    /// The file is opened anew each time, as another server or its user may have moved it.
    fn append(&self, lines: &str) -> io::Result<()> {
        let [older, newer] = &self.files;
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        newer.parent().map(|path| folder.recursive(true).create(path)).transpose()?;
        // Two servers that both found the file full would move it twice, and so lose the older one.
        let turn = open_file(&newer.with_extension("lock"))?;
        turn.lock()?;
        if newer.metadata().is_ok_and(|file| file.len() + lines.len() as u64 > MAX_FILE) {
            fs::rename(newer, older)?;
        }
        append_whole(&mut open_file(newer)?, lines.as_bytes())
    }
}
