//! Where the record of each call goes: one line of JSON, in the operator's audit file or else in the user's own record.

mod append;
mod audit_file;
mod line;
mod user_record;

pub(super) use line::Line;

use crate::config::{Config, record_files};
use anyhow::Result;
use audit_file::{AuditFile, AuditPermit};
use tokio::sync::oneshot;
use toolcell_core::Supervisor;
use user_record::UserRecord;

#[derive(Clone)]
pub(crate) struct Trail(Option<Destination>);

#[derive(Clone)]
enum Destination {
    Audit(AuditFile),
    User(UserRecord),
}

/// The right to write one line.
pub(super) enum Place<'a> {
    Audit(AuditPermit),
    User(&'a UserRecord),
    Nowhere,
}

impl Trail {
    pub(crate) fn open(config: &Config, supervisor: &Supervisor) -> Result<Self> {
        Ok(Self(match (&config.audit, record_files().filter(|_| config.keeps_record)) {
            (Some(audit), _) => Some(Destination::Audit(AuditFile::open(audit, &config.limits, supervisor)?)),
            (None, Some(files)) => Some(Destination::User(UserRecord::start(files, supervisor)?)),
            (None, None) => None,
        }))
    }

    /// Waits until the lines so far are written. It fails only for an audit file.
    pub(crate) async fn flush(&self) -> Result<()> {
        match &self.0 {
            Some(Destination::Audit(file)) => file.flush().await?,
            Some(Destination::User(record)) => record.flush().await,
            None => {}
        }
        Ok(())
    }

    pub(super) async fn reopen(&self) {
        if let Some(Destination::Audit(file)) = &self.0 {
            file.reopen().await;
        }
    }

    /// Returns `None` if the audit file has failed.
    pub(super) async fn reserve(&self) -> Option<Place<'_>> {
        match &self.0 {
            Some(Destination::Audit(file)) => file.reserve().await.map(Place::Audit),
            Some(Destination::User(record)) => Some(Place::User(record)),
            None => Some(Place::Nowhere),
        }
    }
}

impl Place<'_> {
    /// For an audit file it gives a receiver, which gets an error if the line could not be written.
    pub(super) fn write<'a>(
        self,
        line: impl FnOnce() -> Line<'a>,
        arguments: Option<&'a str>,
    ) -> Option<oneshot::Receiver<()>> {
        match self {
            Self::Audit(permit) => return Some(permit.write(line(), arguments)),
            Self::User(record) => record.add(&line()),
            Self::Nowhere => {}
        }
        None
    }
}
