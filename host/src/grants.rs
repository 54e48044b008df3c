//! Adds grants to the text of a config, and keeps its comments and its layout.

use crate::host_variables::Setting;
use anyhow::{Context, Result};
use serde_json::Value as Json;
use std::fmt;
use std::path::Path;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};
use toolcell_core::{ComponentName, Origin, Wanted};
use toolcell_server::config::{Config, Inputs, followed, read_text, replace_file};
use toolcell_server::review::shown;

pub(super) struct Grants {
    document: DocumentMut,
    /// The key of the component's section, as the operator spelt it.
    key: String,
}

impl Grants {
    /// The file need not exist.
    pub(super) fn read(config: &Path, name: &ComponentName) -> Result<Self> {
        let document: DocumentMut =
            config.exists().then(|| read_text(config)).transpose()?.unwrap_or_default().parse()?;
        let keys = document.get("components").and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let key = keys.map(|(key, _)| key).find(|key| ComponentName::from_key(key) == *name).unwrap_or(name.as_str());
        Ok(Self { key: key.to_owned(), document })
    }

    /// The caller holds the file's `RewriteLock`. `inputs` are those that toolcell must be able to start with.
    pub(super) fn save(&self, config: &Path, inputs: Inputs) -> Result<()> {
        let text = self.to_string();
        Config::check_text(inputs, &text)
            .context("nothing was changed, as toolcell could not start with these grants")?;
        replace_file(&followed(config), &saved_like(&std::fs::read(config).unwrap_or_default(), &text))
            .with_context(|| format!("cannot write {}", shown(config)))
    }

    pub(super) fn has_section(&self) -> bool {
        self.document.get("components").and_then(|components| components.get(&self.key)).is_some()
    }

    pub(super) fn set_arguments(&mut self, args: Vec<String>) -> Result<()> {
        let section = self.section()?;
        if !args.is_empty() {
            section.insert("args", toml_edit::value(Array::from_iter(args)));
        }
        Ok(())
    }

    pub(super) fn set_variable(&mut self, name: &str, setting: Setting) -> Result<()> {
        let value: Value = match setting {
            Setting::Literal(text) => text.into(),
            Setting::FromEnv(variable) => InlineTable::from_iter([("from-env", variable)]).into(),
        };
        let env = self.section()?.entry("env").or_insert(Item::Value(InlineTable::new().into()));
        env.as_table_like_mut().context("`env` is no table")?.insert(name, Item::Value(value));
        Ok(())
    }

    pub(super) fn covers(&self, wanted: &Wanted) -> bool {
        let config: Json = toml::from_str(&self.to_string()).unwrap_or_default();
        let section = &config["components"][&self.key];
        let entries = |list: &str| section[list].as_array().into_iter().flatten();
        let reaches = |entry: &Json, origin: &str| {
            let granted = entry.get("origin").unwrap_or(entry).as_str().unwrap_or_default();
            let both = granted.parse::<Origin>().ok().zip(origin.parse::<Origin>().ok());
            both.is_some_and(|(granted, wanted)| {
                granted == wanted || (!wanted.is_wildcard() && granted.covers(&wanted))
            })
        };
        match wanted {
            Wanted::Origin { origin } => entries("http").any(|entry| reaches(entry, origin)),
            Wanted::Variable { name } => section["env"].get(name).is_some(),
            Wanted::Secret { origin, header, .. } => entries("secrets").any(|entry| {
                reaches(entry, origin) && entry["header"].as_str().is_some_and(|set| set.eq_ignore_ascii_case(header))
            }),
            Wanted::Folder { path, write } => {
                entries("fs").any(|entry| is_at(entry["guest"].as_str(), path) && (!write || entry["write"] == true))
            }
            Wanted::Calls { tools } => entries("calls").any(|entry| entry == tools || entry == "*"),
            Wanted::Store => section["keyvalue"] == true || section["keyvalue"].is_object(),
        }
    }

    /// `folder` is the host's folder, if one is wanted.
    pub(super) fn add(&mut self, wanted: &Wanted, folder: Option<&Path>) -> Result<()> {
        match wanted {
            Wanted::Origin { origin } => self.push("http", origin.into()),
            Wanted::Variable { name } => self.set_variable(name, Setting::FromEnv(name.clone())),
            Wanted::Secret { origin, header, prefix, variable } => {
                // A secret is refused unless its origin is granted.
                let reach = Wanted::Origin { origin: origin.clone() };
                if !self.covers(&reach) {
                    self.add(&reach, None)?;
                }
                let members = [("origin", origin), ("header", header), ("prefix", prefix), ("from-env", variable)];
                self.push(
                    "secrets",
                    InlineTable::from_iter(members.into_iter().filter(|(_, text)| !text.is_empty())).into(),
                )
            }
            Wanted::Folder { path, write } => {
                let host = folder.and_then(Path::to_str).context("the folder's path is not UTF-8")?;
                let members: [(_, Value); 3] =
                    [("host", host.into()), ("guest", path.into()), ("write", (*write).into())];
                // This replaces a grant that only reads, since a path can have one folder.
                match self.section()?.get_mut("fs") {
                    Some(Item::ArrayOfTables(tables)) => tables.retain(|table| !is_at(guest_of(table), path)),
                    Some(Item::Value(Value::Array(values))) => {
                        values
                            .retain(|value| !value.as_inline_table().is_some_and(|table| is_at(guest_of(table), path)));
                    }
                    _ => {}
                }
                self.push("fs", InlineTable::from_iter(members).into())
            }
            Wanted::Calls { tools } => self.push("calls", tools.into()),
            Wanted::Store => {
                self.section()?.insert("keyvalue", toml_edit::value(true));
                Ok(())
            }
        }
    }

    fn push(&mut self, list: &str, entry: Value) -> Result<()> {
        match (self.section()?.entry(list).or_insert(Item::Value(Array::new().into())), entry) {
            (Item::ArrayOfTables(tables), Value::InlineTable(entry)) => tables.push(entry.into_table()),
            (Item::ArrayOfTables(tables), origin) => tables.push(Table::from_iter([("origin", origin)])),
            (item, entry) => item.as_array_mut().with_context(|| format!("`{list}` is no array"))?.push(entry),
        }
        Ok(())
    }

    fn section(&mut self) -> Result<&mut dyn TableLike> {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let components = self.document.entry("components").or_insert(implicit.into());
        let empty =
            if components.is_inline_table() { Item::Value(InlineTable::new().into()) } else { Table::new().into() };
        let components = components.as_table_like_mut().context("`components` is no table")?;
        components.entry(&self.key).or_insert(empty).as_table_like_mut().context("the component's section is no table")
    }
}

fn guest_of(folder: &dyn TableLike) -> Option<&str> {
    folder.get("guest")?.as_str()
}

fn is_at(guest: Option<&str>, path: &str) -> bool {
    guest.is_some_and(|guest| guest.trim_matches('/') == path.trim_matches('/'))
}

impl fmt::Display for Grants {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.document.fmt(f)
    }
}

/// `text`, with the encoding and the line ends that the file had `before`.
fn saved_like(before: &[u8], text: &str) -> Vec<u8> {
    let (old, encoding, _) = encoding_rs::UTF_8.decode(before);
    let line_end = ["\r\n", "\r"].into_iter().find(|end| old.contains(end)).unwrap_or("\n");
    let mark = if encoding_rs::Encoding::for_bom(before).is_some() { "\u{feff}" } else { "" };
    let text = format!("{mark}{}", text.replace('\n', line_end));
    match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}
