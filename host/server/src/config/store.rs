//! `[keyvalue]`.

use super::directories;
use super::file::Source;
use super::secret::Value;
use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;
use toolcell_core::Secret;

/// Where key-value data is kept. By default, in an SQLite file in the user's data directory.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StoreSection {
    /// An SQLite file.
    path: Option<PathBuf>,
    /// A Redis or Valkey server: `redis://...` or `rediss://...`.
    url: Option<Value>,
}

#[derive(Clone)]
pub enum Store {
    /// `None` if the user has no data directory.
    Sqlite(Option<PathBuf>),
    Redis(Secret),
}

impl StoreSection {
    pub(super) fn resolve(&self, source: &Source) -> Result<Store> {
        Ok(match (&self.path, &self.url) {
            (Some(_), Some(_)) => anyhow::bail!("give `path` or `url`, not both"),
            (Some(path), None) => Store::Sqlite(Some(source.resolve(path))),
            (None, Some(url)) => {
                let url = url.read(source)?;
                redis::parse_redis_url(url.expose()).context("`url` must be like redis://host:6379/0")?;
                Store::Redis(url)
            }
            (None, None) => Store::Sqlite(directories::default_store()),
        })
    }
}
