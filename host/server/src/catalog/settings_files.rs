//! The config, the files that it takes values from, and the lock file, as they were last read.

use super::lock::Lock;
use super::scan::Stamp;
use crate::config::{Config, lock_path};
use crate::telemetry;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A bad edit of any of them is reported, and changes nothing.
pub(super) struct SettingsFiles {
    pub(super) config: Arc<Config>,
    pub(super) lock: Option<Lock>,
    config_stamps: Vec<Option<Stamp>>,
    lock_stamp: Option<Stamp>,
    /// Why the last edit is not applied. It is tried again, as it may name a file that is yet to be written.
    failure: Option<String>,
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
            config_stamps: stamps(&config),
            config,
            failure: None,
        })
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let file = &self.config.inputs.file;
        file.iter().chain(&self.config.value_files).cloned().chain(file.as_deref().map(lock_path)).collect()
    }

    /// Reads what has changed, or with `is_forced` everything.
    pub(super) fn reread(&mut self, is_forced: bool) -> Reread {
        let Some(file) = self.config.inputs.file.clone() else { return Reread::default() };
        Reread { config: self.reread_config(&file, is_forced), lock_before: self.reread_lock(&file, is_forced) }
    }

    fn reread_config(&mut self, file: &Path, is_forced: bool) -> bool {
        let now = stamps(&self.config);
        let is_edited = is_forced || now != self.config_stamps;
        self.config_stamps = now;
        if !is_edited && self.failure.is_none() {
            return false;
        }
        let (config, mut unapplied) = match self.config.reload() {
            Ok(reloaded) => reloaded,
            Err(error) => {
                let why = format!("{error:#}");
                if is_edited || self.failure.as_ref() != Some(&why) {
                    tracing::error!("the edit of the config is not applied: {why}");
                }
                self.failure = Some(why);
                return false;
            }
        };
        if config.value_files != self.config.value_files {
            self.config_stamps.truncate(1);
            self.config_stamps.extend(stamps(&config).into_iter().skip(1));
        }
        if telemetry::is_exporting() && config.outbound != self.config.outbound {
            unapplied.push("outbound (for the export of traces)".into());
        }
        self.config = Arc::new(config);
        self.failure = None;
        tracing::info!("applied {}", file.display());
        if !unapplied.is_empty() {
            tracing::warn!("restart toolcell to apply the change of `{}`", unapplied.join("`, `"));
        }
        true
    }

    fn reread_lock(&mut self, config: &Path, is_forced: bool) -> Option<Option<Lock>> {
        let path = lock_path(config);
        let now = Stamp::of(&path);
        // While the config is missing its grants stay in force, so its pins must too.
        if (now == self.lock_stamp && !is_forced) || (now.is_none() && !config.exists()) {
            return None;
        }
        self.lock_stamp = now;
        let before = self.lock.clone();
        match Lock::read(&path) {
            Ok(None) if self.lock.is_none() => return None,
            Ok(None) => {
                self.lock = None;
                tracing::warn!("the lock file is gone, so nothing is pinned any more");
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

/// The config's own stamp comes first.
fn stamps(config: &Config) -> Vec<Option<Stamp>> {
    config.inputs.file.iter().chain(&config.value_files).map(|file| Stamp::of(file)).collect()
}
