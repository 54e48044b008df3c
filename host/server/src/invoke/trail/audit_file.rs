//! The audit file: one line of JSON for each call. No call is answered before its record is whole.

use super::append::{append_whole, open_file};
use super::line::Line;
use crate::config;
use anyhow::{Context, Result};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use toolcell_core::{Limits, Supervisor};

const FLUSH_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct AuditFile {
    lines: mpsc::Sender<Order>,
    with_arguments: bool,
}

enum Order {
    /// The sender hears when the record is in the file.
    Record(String, oneshot::Sender<()>),
    Flush(oneshot::Sender<()>),
    Reopen,
}

/// A place in the queue, taken before the call so that a slow disk holds calls back and loses nothing.
pub(in crate::invoke) struct AuditPermit {
    place: mpsc::OwnedPermit<Order>,
    with_arguments: bool,
}

impl AuditFile {
    /// If a write fails later, the server stops.
    pub(super) fn open(config: &config::Audit, limits: &Limits, supervisor: &Supervisor) -> Result<Self> {
        let path = config.path.clone();
        let failed =
            format!("cannot write the audit file {}; check its folder, or `path` under [audit]", path.display());
        let mut file = open_file(&path).context(failed.clone())?;
        let (lines, mut queue) = mpsc::channel(limits.requests_in_flight() + limits.running_cells());
        supervisor.thread("audit", move || {
            while let Some(line) = queue.blocking_recv() {
                match line {
                    Order::Record(text, written) => {
                        append_whole(&mut file, text.as_bytes()).with_context(|| failed.clone())?;
                        let _ = written.send(());
                    }
                    Order::Flush(done) => drop(done),
                    Order::Reopen => match open_file(&path) {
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
    pub(super) async fn flush(&self) -> Result<()> {
        let (done, written) = oneshot::channel();
        let flushing = async {
            if self.lines.send(Order::Flush(done)).await.is_ok() {
                let _ = written.await;
            }
        };
        let flushed = tokio::time::timeout(FLUSH_PATIENCE, flushing).await;
        flushed.context("the last records could not be written to the audit file")
    }

    /// Later records go to the file that is at the path now. It takes its turn among the records, so none is lost.
    pub(super) async fn reopen(&self) {
        // If the queue is closed, the file has failed and the server is stopping.
        let _ = self.lines.send(Order::Reopen).await;
    }

    /// Returns `None` if the file has failed.
    pub(super) async fn reserve(&self) -> Option<AuditPermit> {
        Some(AuditPermit { place: self.lines.clone().reserve_owned().await.ok()?, with_arguments: self.with_arguments })
    }
}

impl AuditPermit {
    pub(super) fn write<'a>(self, line: Line<'a>, arguments: Option<&'a str>) -> oneshot::Receiver<()> {
        let line = line.with_arguments(arguments.filter(|_| self.with_arguments));
        let (written, receipt) = oneshot::channel();
        self.place.send(Order::Record(line.to_text(), written));
        receipt
    }
}
