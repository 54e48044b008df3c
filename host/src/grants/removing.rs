//! Takes grants out of a section.

use super::Section;
use super::section::{origin_of, reaches};
use crate::toml_edits;
use anyhow::{Context, Result, bail};
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use toml_edit::Item;
use toolcell_core::{Origin, text};
use toolcell_server::Folder;

/// The keys of a section that grant something.
pub(crate) const GRANT_KEYS: [&str; 10] =
    ["fs", "http", "secrets", "env", "calls", "open-urls", "page-permissions", "keyvalue", "sampling", "roots"];

/// One entry of a list, one variable, or a key that has a single value.
#[derive(Clone, PartialEq)]
pub(crate) struct Granted {
    key: String,
    variable: Option<String>,
    value: Json,
}

impl Granted {
    pub(crate) fn has_host_of(&self, other: &Self) -> bool {
        self.value["host"] == other.value["host"]
    }
}

impl Section {
    pub(crate) fn granted_under(&self, key: &str) -> Vec<Granted> {
        let granted = |variable, value| Granted { key: key.into(), variable, value };
        match self.values()[key].clone() {
            Json::Null | Json::Bool(false) => Vec::new(),
            Json::Array(entries) => entries.into_iter().map(|entry| granted(None, entry)).collect(),
            Json::Object(all) if key == "env" => all.into_iter().map(|(name, it)| granted(Some(name), it)).collect(),
            value => vec![granted(None, value)],
        }
    }

    pub(crate) fn granted_origin(&self, origin: &Origin) -> Result<Vec<Granted>> {
        let reaching = self.granted_under("http").into_iter().filter(|it| reaches(&it.value, origin));
        let (exact, wider): (Vec<_>, Vec<_>) = reaching.partition(|it| origin_of(&it.value).as_ref() == Some(origin));
        match wider.first() {
            Some(wider) => bail!("nothing was changed, as {origin} is a part of the grant `{wider}`; revoke that"),
            None => Ok(exact),
        }
    }

    /// `named` is the folder on the host, or its path in the guest. It may be gone by now.
    pub(crate) fn granted_folder(&self, named: &Path) -> Vec<Granted> {
        let is_named = |granted: &Granted| {
            let [host, guest] = ["host", "guest"].map(|key| granted.value[key].as_str().map(Path::new));
            let spelt = host.and_then(|host| std::path::absolute(self.file.with_file_name("").join(host)).ok());
            let is_same = |folder: Folder| same_file::is_same_file(folder.host(), named).unwrap_or(false);
            [host, guest].contains(&Some(named))
                || spelt == std::path::absolute(named).ok()
                || self.folder_of(&granted.value).is_some_and(is_same)
        };
        self.granted_under("fs").into_iter().filter(is_named).collect()
    }

    pub(crate) fn granted_variable(&self, name: &str) -> Vec<Granted> {
        self.granted_under("env").into_iter().filter(|it| it.variable.as_deref() == Some(name)).collect()
    }

    /// It also removes what cannot stand without those, and gives all that has gone.
    pub(crate) fn remove_all(&mut self, mut chosen: Vec<Granted>) -> Result<Vec<Granted>> {
        chosen.iter().try_for_each(|granted| self.remove(granted))?;
        for inner in chosen.iter().filter(|granted| granted.key == "fs") {
            self.refuse_if_inside_another(inner)?;
        }
        let origins = self.entries("http");
        let is_cut_off =
            |entry: &Json| origin_of(entry).is_some_and(|it| !origins.iter().any(|left| reaches(left, &it)));
        let has_lost_origin = |key: &Granted| match &key.value["only-to"] {
            Json::Array(all) => all.iter().any(is_cut_off),
            one => is_cut_off(one),
        };
        let folders: Vec<_> = self.entries("fs").iter().map(|entry| self.folder_of(entry)).collect();
        let has_lost_folder = |workdir: &Granted| {
            let path = Path::new(workdir.value.as_str().unwrap_or_default());
            let may_hold_it = |folder: &Option<Folder>| {
                folder.as_ref().is_none_or(|folder| !path.has_root() || path.starts_with(folder.guest()))
            };
            chosen.iter().any(|granted| granted.key == "fs") && !folders.iter().any(may_hold_it)
        };
        let orphans: Vec<_> = (self.granted_under("secrets").into_iter().filter(|secret| is_cut_off(&secret.value)))
            .chain(self.granted_under("env").into_iter().filter(has_lost_origin))
            .chain(self.granted_under("workdir").into_iter().filter(has_lost_folder))
            .collect();
        orphans.iter().try_for_each(|granted| self.remove(granted))?;
        chosen.extend(orphans);
        Ok(chosen)
    }

    /// An inner grant can be what keeps a part of the outer one read-only, so removing it could give more.
    pub(super) fn refuse_if_inside_another(&self, inner: &Granted) -> Result<()> {
        let restricts = |outer: &Granted| {
            let is_inside = self
                .real_path_of(inner)
                .zip(self.real_path_of(outer))
                .is_some_and(|(inner, outer)| inner.starts_with(outer));
            is_inside
                && (inner.value["hide"].is_array() || (outer.value["write"] == true && inner.value["write"] != true))
        };
        match self.granted_under("fs").into_iter().find(restricts) {
            Some(outer) => bail!("nothing was changed, as `{inner}` restricts `{outer}`; revoke both together"),
            None => Ok(()),
        }
    }

    /// The grants through which the component can still reach all or a part of a folder that it has lost.
    pub(crate) fn granted_around(&self, lost: &Granted) -> Vec<Granted> {
        let overlaps = |left: &Granted| {
            self.real_path_of(lost)
                .zip(self.real_path_of(left))
                .is_some_and(|(a, b)| a.starts_with(&b) || b.starts_with(&a))
        };
        self.granted_under("fs").into_iter().filter(overlaps).collect()
    }

    fn real_path_of(&self, folder: &Granted) -> Option<PathBuf> {
        self.folder_of(&folder.value)?.host().canonicalize().ok()
    }

    fn remove(&mut self, Granted { key, variable, value }: &Granted) -> Result<()> {
        if self.values()[key].is_array() {
            let place = self.entries(key).iter().position(|entry| entry == value);
            place.map(|place| self.remove_from_list(key, place)).transpose()?;
        } else if let Some(name) = variable {
            let env = self.table()?.get_mut(key);
            if let Some(env) = env {
                env.as_table_like_mut().and_then(|env| env.remove(name));
                toml_edits::tidy(env);
            }
        } else {
            self.table()?.remove(key);
        }
        Ok(())
    }

    /// A list that becomes empty stays, as comments may hang on it.
    pub(super) fn remove_from_list(&mut self, key: &str, place: usize) -> Result<()> {
        match self.table()?.get_mut(key).context("the list is gone")? {
            Item::ArrayOfTables(tables) => drop(tables.remove(place)),
            list => toml_edits::remove(list.as_array_mut().with_context(|| format!("`{key}` is no array"))?, place),
        }
        Ok(())
    }
}

/// It has no value of a variable in it.
impl std::fmt::Display for Granted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { key, variable, value } = self;
        let named = ["host", "origin"].into_iter().find_map(|member| value.get(member)).unwrap_or(value);
        let kind = if key != "fs" {
            key
        } else if value["write"] == true {
            "write"
        } else {
            "read"
        };
        let words = variable.as_deref().or(named.as_str()).map_or(kind.into(), |what| format!("{kind} {what}"));
        f.write_str(&text::line(&words, 400))
    }
}
