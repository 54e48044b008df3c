//! Applies an edit of the config, or of a file that it names, to a running server.
//!
//! An edit that cannot be applied in full adds no right, and still takes away what it takes away.

use super::file::Source;
use super::{Config, Settings, Store, narrowing};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolcell_core::Isolation;

impl Config {
    /// The paths whose change calls for a reload, besides the config's own.
    pub(crate) fn watched_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.value_files.iter().chain(self.components.values().flat_map(|settings| &settings.missing_folders))
    }

    pub(crate) fn is_partly_unapplied(&self) -> bool {
        self.refusal.is_some() || self.awaits_restart
    }

    /// The config that follows this one, and the changed keys that only a restart applies.
    pub(crate) fn reload(&self, file: &Path) -> Result<(Self, Vec<String>)> {
        let (edit, refusal) = match self.read_edit(file) {
            Ok(read) => read,
            Err(error) => (self.read_again(&self.last_readable)?, Some(format!("{error:#}"))),
        };
        let mut next = match refusal {
            None => edit,
            Some(_) => self.narrowed_by(edit)?,
        };
        next.refusal = refusal;
        let unapplied = next.keep_what_needs_a_restart(self);
        next.awaits_restart = !unapplied.is_empty();
        // What runs with a component's settings goes on for as long as they are the same value.
        next.unlisted = self.unlisted.clone();
        for (name, settings) in &mut next.components {
            if settings == self.settings(name) {
                *settings = self.settings(name).clone();
            }
        }
        // A grant that has come to lie in a private path shows nothing, and must not hold up a withdrawal.
        if let Err(error) = next.finish() {
            next.refusal.get_or_insert(format!("{error:#}"));
        }
        Ok((next, unapplied))
    }

    /// The readable part of the file, and why that is not all of it.
    fn read_edit(&self, file: &Path) -> Result<(Self, Option<String>)> {
        let source = Source::read(file)?;
        ensure!(
            !source.is_blank() || self.last_good.is_blank(),
            "{source} has become empty; if it is meant to hold nothing, put a comment in it"
        );
        let (mut edit, flaws) = Self::read(self.inputs.clone(), &source, Some(self))?;
        edit.secret_files.extend(self.lasting_secret_files());
        let refusal = flaws.first().map(ToString::to_string).or_else(|| Some(format!("{:#}", edit.finish().err()?)));
        Ok((edit, refusal))
    }

    /// A mistyped path that names a folder has held no secret, and must not hide that folder for good.
    fn lasting_secret_files(&self) -> impl Iterator<Item = PathBuf> {
        self.secret_files.iter().filter(|path| !path.is_dir()).cloned()
    }

    /// An earlier text, with the values that its files have now.
    fn read_again(&self, source: &Source) -> Result<Self> {
        Ok(Self::read(self.inputs.clone(), source, Some(self))?.0)
    }

    fn narrowed_by(&self, edit: Self) -> Result<Self> {
        let mut next = self.read_again(&self.last_good)?;
        let names: BTreeSet<_> = next.components.keys().chain(edit.components.keys()).cloned().collect();
        for name in names {
            let settings = narrowing::settings(next.settings(&name), edit.settings(&name));
            next.components.insert(name, Arc::new(settings));
        }
        if let (Some((_, auth)), Some((_, edited))) = (&mut next.listener, &edit.listener) {
            narrowing::auth(auth, edited);
        }
        // Where these have lost an entry, requests would pass by the proxy and data would go to another store.
        (next.outbound, next.store) = (self.outbound.clone(), self.store.clone());
        next.value_files.extend(edit.value_files);
        next.secret_files.extend(edit.secret_files.into_iter().chain(self.lasting_secret_files()));
        next.last_readable = edit.last_readable;
        Ok(next)
    }

    /// Gives the keys whose change it has undone.
    fn keep_what_needs_a_restart(&mut self, running: &Self) -> Vec<String> {
        let mut unapplied = changed_keys(&running.fixed, &self.fixed);
        match (&running.store, &self.store) {
            (Store::Redis(_), Store::Redis(_)) => drop(unapplied.remove("keyvalue.url")),
            _ => self.store = running.store.clone(),
        }
        if let (Some((running, _)), Some((http, _))) = (&running.listener, &mut self.listener) {
            unapplied.extend((http.signing_key != running.signing_key).then(|| "http.signing-key".to_owned()));
            *http = running.clone();
        }
        self.fixed = running.fixed.clone();
        self.audit = running.audit.clone();
        unapplied.extend((self.keeps_record != running.keeps_record).then(|| "record".to_owned()));
        self.keeps_record = running.keeps_record;
        // Where no watcher tells that a file is half written, it lacks sections, and that must not take a wall away.
        for (name, _) in running.components.iter().filter(|(_, it)| it.limits().isolation == Isolation::Process) {
            if self.settings(name).limits().isolation == Isolation::Shared && self.limits.isolation == Isolation::Shared
            {
                let mut settings = Settings::clone(self.settings(name));
                settings.cell.limits.isolation = Isolation::Process;
                self.components.insert(name.clone(), Arc::new(settings));
                unapplied.insert(format!("components.{name}.isolation"));
            }
        }
        unapplied.into_iter().collect()
    }
}

/// Each `section.key` whose value differs.
fn changed_keys(before: &toml::Table, now: &toml::Table) -> BTreeSet<String> {
    let only_in = |one: &toml::Table, other: &toml::Table| -> Vec<String> {
        let sections = one.iter().filter_map(|(section, keys)| Some((section, keys.as_table()?)));
        sections
            .flat_map(|(section, keys)| keys.iter().map(move |(key, value)| (section, key, value)))
            .filter(|(section, key, value)| other.get(*section).and_then(|keys| keys.get(*key)) != Some(*value))
            .map(|(section, key, _)| format!("{section}.{key}"))
            .collect()
    };
    only_in(before, now).into_iter().chain(only_in(now, before)).collect()
}
