//! The audit file: one line of JSON for each call. No call is answered before its record is whole.

use super::summary::{Ending, Summary};
use crate::config;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::time::SystemTime;
use tokio::sync::{mpsc, oneshot};
use toolcell_core::{Limits, Supervisor};

/// The version of the records.
const VERSION: u32 = 1;
const MAX_ARGUMENTS: usize = 16 * 1024;

#[derive(Clone)]
pub(crate) struct AuditLog {
    lines: mpsc::Sender<Line>,
    with_arguments: bool,
}

enum Line {
    /// The sender hears when the record is in the file.
    Record(String, oneshot::Sender<()>),
    Flush(oneshot::Sender<()>),
    Reopen,
}

/// A place in the queue, taken before the call so that a slow disk holds calls back and loses nothing.
pub(super) struct AuditPermit {
    place: mpsc::OwnedPermit<Line>,
    with_arguments: bool,
}

impl AuditLog {
    /// If a write fails later, the server stops.
    pub(crate) fn open(config: &config::Audit, limits: &Limits, supervisor: &Supervisor) -> Result<Self> {
        let path = config.path.clone();
        let failed =
            format!("cannot write the audit file {}; check its folder, or `path` under [audit]", path.display());
        let mut file = open_file(&path).context(failed.clone())?;
        let (lines, mut queue) = mpsc::channel(limits.requests_in_flight() + limits.running_cells());
        supervisor.thread("audit", move || {
            while let Some(line) = queue.blocking_recv() {
                match line {
                    Line::Record(text, written) => {
                        append_whole(&mut file, text.as_bytes()).with_context(|| failed.clone())?;
                        let _ = written.send(());
                    }
                    Line::Flush(done) => drop(done),
                    Line::Reopen => match open_file(&path) {
                        Ok(reopened) => {
                            file = reopened;
                            tracing::info!("reopened the audit file");
                        }
                        Err(error) => tracing::error!("records still go to the file that was open: {failed}: {error}"),
                    },
                }
            }
            Ok(())
        })?;
        Ok(Self { lines, with_arguments: config.arguments })
    }

    /// Waits until the records so far are in the file.
    pub(crate) async fn flush(&self) {
        let (done, written) = oneshot::channel();
        if self.lines.send(Line::Flush(done)).await.is_ok() {
            let _ = written.await;
        }
    }

    /// Later records go to the file that is at the path now. It takes its turn among the records, so none is lost.
    pub(super) async fn reopen(&self) {
        // If the queue is closed, the file has failed and the server is stopping.
        let _ = self.lines.send(Line::Reopen).await;
    }

    /// Returns `None` if the file has failed.
    pub(super) async fn reserve(&self) -> Option<AuditPermit> {
        Some(AuditPermit { place: self.lines.clone().reserve_owned().await.ok()?, with_arguments: self.with_arguments })
    }
}

fn open_file(path: &std::path::Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.append(true).create(true).open(path)?;
    // A process that was killed may have left half a line, and the next record must not be glued to that.
    let last_byte = || {
        let (mut reader, mut byte) = (File::open(path)?, [0]);
        reader.seek(SeekFrom::End(-1))?;
        reader.read_exact(&mut byte).map(|()| byte[0])
    };
    if file.metadata()?.is_file() && last_byte().is_ok_and(|byte| byte != b'\n') {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

/// A line is one write, so that the lines of several processes do not mix. The part of one that does not fit, on a
/// full disk, is taken back.
fn append_whole(file: &mut File, line: &[u8]) -> std::io::Result<()> {
    let written = file.write(line)?;
    file.write_all(&line[written..]).inspect_err(|_| {
        if let (Ok(end), Ok(metadata)) = (file.stream_position(), file.metadata())
            && end == metadata.len()
        {
            let _ = file.set_len(end.saturating_sub(written as u64));
        }
    })
}

impl AuditPermit {
    /// The receiver gets an error if the record could not be written.
    pub(super) fn write(self, summary: &Summary) -> oneshot::Receiver<()> {
        let Summary { info, usage, .. } = summary;
        let item = &info.item;
        let mut line = json!({
            "version": VERSION,
            "time": humantime::format_rfc3339_millis(SystemTime::now() - summary.elapsed).to_string(),
            "caller": info.caller.name(),
            "method": info.method,
            "component": item.owner().as_str(),
            "digest": item.component.build.digest,
            "isolation": item.component.policy.limits().isolation.to_string(),
            "tool": item.name(),
            "outcome": summary.ending.as_str(),
            "duration_ms": summary.millis(),
            "peak_memory": usage.peak_memory,
            "origins": usage.origins.iter().map(ToString::to_string).collect::<Value>(),
            "denials": usage.denials.iter().map(|denial| denial.request.as_str()).collect::<Value>(),
        });
        if let Ending::Fault(kind) = summary.ending {
            line["kind"] = kind.as_str().into();
            line["incident"] = json!(summary.incident);
        }
        if let Some(id) = summary.id {
            line["id"] = id.into();
        }
        if let Some(parent) = &info.parent {
            line["parent"] = parent.id.as_str().into();
        }
        if let Some(traceparent) = info.traceparent.as_deref() {
            line["traceparent"] = traceparent.into();
        }
        if let Some(json) = info.arguments.as_ref().filter(|_| self.with_arguments) {
            let json = json.get();
            let kept = &json[..json.floor_char_boundary(MAX_ARGUMENTS)];
            match serde_json::from_str(kept) {
                Ok(arguments) => line["arguments"] = arguments,
                Err(_) => line["arguments_start"] = kept.into(),
            }
        }
        let (written, receipt) = oneshot::channel();
        self.place.send(Line::Record(format!("{}\n", toolcell_core::text::visible_json(&line.to_string())), written));
        receipt
    }
}
