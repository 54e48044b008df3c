//! The config, the files that it takes values from, and the lock file, as they were last read.

use super::lock::Lock;
use super::scan::Stamp;
use crate::config::{Config, lock_path};
use crate::telemetry;
use anyhow::Result;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A bad edit of any of them is reported, and adds no right.
pub(super) struct SettingsFiles {
    pub(super) config: Arc<Config>,
    pub(super) lock: Option<Lock>,
    config_stamps: HashMap<PathBuf, Option<Stamp>>,
    lock_stamp: Option<Stamp>,
}

/// Which of the two have been read anew.
#[derive(Default)]
pub(super) struct Reread {
    pub(super) config: bool,
    /// If the lock file has, this is what it held.
    pub(super) lock_before: Option<Option<Lock>>,
}

impl SettingsFiles {
    pub(super) fn new(config: Arc<Config>) -> Result<Self> {
        let path = config.inputs.file.as_deref().map(lock_path);
        Ok(Self {
            lock_stamp: path.as_deref().and_then(Stamp::of),
            lock: path.as_deref().map(Lock::read).transpose()?.flatten(),
            config_stamps: stamps_as_read(&config),
            config,
        })
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let file = &self.config.inputs.file;
        file.iter().chain(self.config.watched_paths()).cloned().chain(file.as_deref().map(lock_path)).collect()
    }

    /// Reads what has changed, or with `is_forced` everything.
    pub(super) fn reread(&mut self, is_forced: bool) -> Reread {
        let Some(file) = self.config.inputs.file.clone() else { return Reread::default() };
        Reread { config: self.reread_config(&file, is_forced), lock_before: self.reread_lock(&file, is_forced) }
    }

    fn reread_config(&mut self, file: &Path, is_forced: bool) -> bool {
        let before_reading = stamps(&self.config);
        if !is_forced && before_reading == self.config_stamps {
            return false;
        }
        let reloaded = self.config.reload(file);
        let Ok((config, mut unapplied)) =
            reloaded.inspect_err(|error| tracing::error!("the edit of the config is not applied: {error:#}"))
        else {
            self.config_stamps = before_reading;
            return false;
        };
        // The earlier stamps count, so that the next look finds what has changed during the reading.
        self.config_stamps = stamps_as_read(&config);
        let is_still_watched = |(path, _): &(PathBuf, _)| path == file || config.watched_paths().any(|it| it == path);
        self.config_stamps.extend(before_reading.into_iter().filter(is_still_watched));
        if telemetry::is_exporting() && config.outbound != self.config.outbound {
            unapplied.push("outbound (for the export of traces)".into());
        }
        match &config.refusal {
            Some(why) => tracing::error!("the edit of the config is not applied, but for what it takes away: {why}"),
            None => tracing::info!("applied {}", file.display()),
        }
        if !unapplied.is_empty() {
            tracing::warn!("restart toolcell to apply the change of `{}`", unapplied.join("`, `"));
        }
        self.config = Arc::new(config);
        true
    }

    fn reread_lock(&mut self, config: &Path, is_forced: bool) -> Option<Option<Lock>> {
        let path = lock_path(config);
        let now = Stamp::of(&path);
        if now == self.lock_stamp && !is_forced {
            return None;
        }
        self.lock_stamp = now;
        let before = self.lock.clone();
        match Lock::read(&path) {
            Ok(None) if self.lock.is_none() => return None,
            Ok(None) => {
                tracing::warn!("the lock file is gone; its pins hold until toolcell is restarted");
                return None;
            }
            Ok(lock) => self.lock = lock,
            Err(error) => {
                tracing::error!("the change of the lock file is not applied: {error:#}");
                self.lock.get_or_insert_default();
            }
        }
        Some(before)
    }
}

fn stamps(config: &Config) -> HashMap<PathBuf, Option<Stamp>> {
    config.inputs.file.iter().chain(config.watched_paths()).map(|path| (path.clone(), Stamp::of(path))).collect()
}

/// It leaves out each file that has changed since the reading began, so that the next look reads it again.
fn stamps_as_read(config: &Config) -> HashMap<PathBuf, Option<Stamp>> {
    let mut stamps = stamps(config);
    stamps.retain(|_, stamp| !stamp.as_ref().is_some_and(|stamp| stamp.has_changed_since(config.read_at)));
    stamps
}
