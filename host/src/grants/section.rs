//! One component's section in the text of a config.

use crate::host_variables::Setting;
use crate::{text_file, toml_edits};
use anyhow::{Context, Result};
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};
use toolcell_core::{ComponentName, Origin};
use toolcell_server::Folder;
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::shown;

#[derive(Clone)]
pub(crate) struct Section {
    pub(super) file: PathBuf,
    /// The text as it was read.
    before: String,
    document: DocumentMut,
    /// The key of the component's section, as the operator spelt it.
    key: String,
}

impl Section {
    /// The file need not exist.
    pub(crate) fn read(config: &Path, name: &ComponentName) -> Result<Self> {
        let before = text_file::read(config)?;
        let document = toml_edits::parse(&before).with_context(|| format!("{} must be mended first", shown(config)))?;
        let keys = document.get("components").and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let key = keys.map(|(key, _)| key).find(|key| ComponentName::from_key(key) == *name).unwrap_or(name.as_str());
        Ok(Self { file: config.to_owned(), key: key.to_owned(), before, document })
    }

    /// Fails unless toolcell could start with `inputs` and this text.
    pub(crate) fn check(&self, inputs: Inputs) -> Result<()> {
        Config::check_text(inputs, &self.document.to_string())
    }

    /// Checks and writes. The caller holds the file's `RewriteLock`.
    pub(crate) fn save(&self, inputs: Inputs) -> Result<()> {
        self.check(inputs).context("nothing was changed, as toolcell could not start with these grants")?;
        self.write()
    }

    pub(crate) fn write(&self) -> Result<()> {
        // A running server takes a file that has become empty for one that is half written.
        let text =
            Some(toml_edits::with_comments_of(&self.before, &self.document)).filter(|text| !text.trim().is_empty());
        text_file::write(&self.file, text.as_deref().unwrap_or("version = 1\n"))
    }

    pub(crate) fn exists(&self) -> bool {
        self.document.get("components").and_then(|components| components.get(&self.key)).is_some()
    }

    pub(crate) fn set_arguments(&mut self, args: Vec<String>) -> Result<()> {
        let section = self.table()?;
        if !args.is_empty() {
            section.insert("args", toml_edit::value(Array::from_iter(args)));
        }
        Ok(())
    }

    pub(crate) fn set_variable(&mut self, name: &str, setting: Setting, only_to: Option<&Origin>) -> Result<()> {
        let value: Value = match setting {
            Setting::Literal(text) => text.into(),
            Setting::FromEnv(variable) => {
                let only_to = only_to.map(|origin| ("only-to", origin.to_string()));
                InlineTable::from_iter([("from-env", variable)].into_iter().chain(only_to)).into()
            }
        };
        let env = self.table()?.entry("env").or_insert(Item::Value(InlineTable::new().into()));
        toml_edits::set(env.as_table_like_mut().context("`env` is no table")?, name, value);
        toml_edits::tidy(env);
        Ok(())
    }

    /// The section's values, in a form that is easier to read than to edit.
    pub(crate) fn values(&self) -> Json {
        let config: Json = toml::from_str(&self.document.to_string()).unwrap_or_default();
        config["components"][&self.key].clone()
    }

    pub(super) fn entries(&self, list: &str) -> Vec<Json> {
        self.values()[list].as_array().cloned().unwrap_or_default()
    }

    /// What an entry of `fs` grants, if its folder is there.
    pub(super) fn folder_of(&self, entry: &Json) -> Option<Folder> {
        Folder::of_entry(&self.file, entry["host"].as_str()?, entry["guest"].as_str()).ok()
    }

    pub(super) fn table(&mut self) -> Result<&mut dyn TableLike> {
        toml_edits::table(&mut self.document, "components", &self.key)
    }
}

/// The origin of an entry of `http`, `secrets` or `open-urls`.
pub(super) fn origin_of(entry: &Json) -> Option<Origin> {
    entry.get("origin").unwrap_or(entry).as_str()?.parse().ok()
}

pub(super) fn reaches(entry: &Json, wanted: &Origin) -> bool {
    origin_of(entry).is_some_and(|granted| granted == *wanted || (!wanted.is_wildcard() && granted.covers(wanted)))
}
