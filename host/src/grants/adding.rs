//! Adds a grant to a section.

use super::section::reaches;
use super::{Grant, Section};
use crate::host_variables::Setting;
use crate::toml_edits;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;
use std::path::Path;
use toml_edit::{Array, InlineTable, Item, Table, TableLike, Value};
use toolcell_server::Folder;
use toolcell_server::review::shown;

impl Section {
    /// Whether adding the grant would give nothing more. For a limit the answer is no, as other keys set those too.
    pub(crate) fn covers(&self, grant: &Grant) -> bool {
        let values = self.values();
        let has = |list: &str, test: &dyn Fn(&Json) -> bool| self.entries(list).iter().any(test);
        match grant {
            Grant::Origin { origin, is_private } => {
                has("http", &|entry| reaches(entry, origin) && (!is_private || entry["private"] == true))
            }
            Grant::Variable { name, .. } => values["env"].get(name).is_some(),
            Grant::Secret { origin, header, .. } => has("secrets", &|entry| {
                reaches(entry, origin) && entry["header"].as_str().is_some_and(|set| set.eq_ignore_ascii_case(header))
            }),
            Grant::Folder { guest: Some(path), write, .. } => self.has_folder_at(path, *write),
            Grant::Folder { host, write, .. } => has("fs", &|entry| {
                let holds_it = self.folder_of(entry).is_some_and(|folder| host.starts_with(folder.guest()));
                holds_it && (!write || entry["write"] == true)
            }),
            Grant::Calls(tools) => has("calls", &|entry| entry == tools || entry == "*"),
            Grant::OpenUrl(origin) => has("open-urls", &|entry| reaches(entry, origin)),
            Grant::Store => values["keyvalue"] == true || values["keyvalue"].is_object(),
            Grant::Sampling => values["sampling"] == true,
            Grant::Roots => values["roots"] == true,
            Grant::Time(_) | Grant::Memory(_) => false,
        }
    }

    pub(crate) fn has_folder_at(&self, guest: &str, write: bool) -> bool {
        self.folder_at(guest).is_some_and(|(_, entry)| !write || entry["write"] == true)
    }

    /// The entry of `fs` that the guest sees at this path, and its place in the list.
    pub(super) fn folder_at(&self, guest: &str) -> Option<(usize, Json)> {
        self.entries("fs").into_iter().enumerate().find(|(_, entry)| {
            let path = self.folder_of(entry).map(|folder| folder.guest().to_owned());
            path.as_deref().or(entry["guest"].as_str()).is_some_and(|path| Path::new(path) == Path::new(guest))
        })
    }

    /// A variable or a folder takes the place of one that has its name or its path in the guest.
    pub(crate) fn add(&mut self, grant: &Grant) -> Result<()> {
        match grant {
            Grant::Variable { name, setting, only_to } => {
                only_to
                    .iter()
                    .try_for_each(|origin| self.add(&Grant::Origin { origin: origin.clone(), is_private: false }))?;
                // Granting a hidden key again must not show it to the guest.
                let is_hidden_key = self.values()["env"][name].get("only-to").is_some() && only_to.is_none();
                if is_hidden_key && matches!(setting, Setting::FromEnv(_)) {
                    return Ok(());
                }
                self.set_variable(name, setting.clone(), only_to.as_ref())
            }
            Grant::Folder { host, guest, write } => self.add_folder(host, guest.as_deref(), *write),
            _ if self.covers(grant) => Ok(()),
            Grant::Origin { origin, is_private: false } => self.push("http", origin.to_string().into()),
            Grant::Origin { origin, .. } => {
                let members: [(_, Value); 2] = [("origin", origin.to_string().into()), ("private", true.into())];
                self.push("http", InlineTable::from_iter(members).into())
            }
            Grant::Secret { origin, header, prefix, variable } => {
                // A secret is refused unless its origin is granted.
                self.add(&Grant::Origin { origin: origin.clone(), is_private: false })?;
                let origin = &origin.to_string();
                let members = [("origin", origin), ("header", header), ("prefix", prefix), ("from-env", variable)];
                self.push(
                    "secrets",
                    InlineTable::from_iter(members.into_iter().filter(|(_, it)| !it.is_empty())).into(),
                )
            }
            Grant::Calls(tools) => self.push("calls", tools.into()),
            Grant::OpenUrl(origin) => self.push("open-urls", origin.to_string().into()),
            Grant::Store => self.set("keyvalue", true.into()),
            Grant::Sampling => self.set("sampling", true.into()),
            Grant::Roots => self.set("roots", true.into()),
            Grant::Time(time) => self.set("timeout", time.to_string().into()),
            Grant::Memory(size) => self.set("memory", size.to_string().into()),
        }
    }

    fn add_folder(&mut self, host: &Path, guest: Option<&str>, write: bool) -> Result<()> {
        let spelt = self.spelling_of(host)?;
        let seen_at = Folder::of_entry(&self.file, &spelt, guest)?.guest().to_owned();
        if let Some((place, entry)) = self.folder_at(&seen_at) {
            let is_same = |folder: Folder| same_file::is_same_file(folder.host(), host).unwrap_or(false);
            // The entry stays, with what it hides.
            if self.folder_of(&entry).is_some_and(is_same) {
                if write && entry["write"] != true {
                    let why = "its entry has a variable, so it is another folder in another place; add `write = true` yourself";
                    ensure!(!entry["host"].to_string().contains("${"), why);
                    toml_edits::set(
                        self.folder_table(place).context("`fs` is no list of tables")?,
                        "write",
                        true.into(),
                    );
                }
                return Ok(());
            }
            let replaced = self.granted_under("fs").swap_remove(place);
            self.remove_from_list("fs", place)?;
            self.refuse_if_inside_another(&replaced)?;
        }
        let mut entry = InlineTable::from_iter([("host", spelt)]);
        entry.extend(guest.map(|guest| ("guest", guest)));
        entry.extend(write.then_some(("write", true)));
        self.push("fs", entry.into())
    }

    fn folder_table(&mut self, place: usize) -> Option<&mut dyn TableLike> {
        match self.table().ok()?.get_mut("fs")? {
            Item::ArrayOfTables(tables) => Some(tables.get_mut(place)?),
            list => Some(list.as_array_mut()?.get_mut(place)?.as_inline_table_mut()?),
        }
    }

    /// A path inside the config's folder is written as a relative one, so that a team can share the file.
    fn spelling_of(&self, host: &Path) -> Result<String> {
        let beside = std::path::absolute(&self.file)?.parent().map(Path::canonicalize).transpose();
        let beside = beside.with_context(|| format!("cannot find the folder of {}", shown(&self.file)))?;
        let real = host.canonicalize()?;
        let text = match beside.and_then(|beside| real.strip_prefix(beside).ok()) {
            Some(inside) => {
                inside.iter().try_fold(".".to_owned(), |path, name| Some(format!("{path}/{}", name.to_str()?)))
            }
            None => host.to_str().map(String::from),
        };
        let text = text.with_context(|| format!("{} is not UTF-8, which the config needs; rename it", shown(host)))?;
        ensure!(!text.contains("${"), "the config would take the `${{` in {} for a variable; rename it", shown(host));
        Ok(text)
    }

    fn set(&mut self, key: &str, value: Value) -> Result<()> {
        self.table().map(|table| toml_edits::set(table, key, value))
    }

    fn push(&mut self, list: &str, entry: Value) -> Result<()> {
        match (self.table()?.entry(list).or_insert(Item::Value(Array::new().into())), entry) {
            (Item::ArrayOfTables(tables), Value::InlineTable(entry)) => tables.push(entry.into_table()),
            (Item::ArrayOfTables(tables), origin) => tables.push(Table::from_iter([("origin", origin)])),
            (item, entry) => {
                toml_edits::push(item.as_array_mut().with_context(|| format!("`{list}` is no array"))?, entry)
            }
        }
        Ok(())
    }
}
