//! The part of a component's settings that a cell is told. Origins, secret headers and the host's paths are not in it.

use super::{CommandSettings, Secret};
use crate::limits::Limits;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A command always finds its scratch folder here, and also at `/` unless relative paths start in a grant.
pub const SCRATCH_ASIDE: &str = "/.scratch";
/// A guest finds the files that its own file carries here.
pub const OWN_FOLDER: &str = "/toolcell/app";
/// A server's home folder.
pub const HOME_FOLDER: &str = "/toolcell/home";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CellSettings {
    pub limits: Limits,
    /// The variables, which the guest can read anyway.
    pub env: BTreeMap<String, Secret>,
    /// The paths at which the guest sees its granted folders. The server decides what can be done there.
    pub folders: Vec<String>,
    /// Whether the key-value store is granted. The server checks that again for each request.
    pub has_store: bool,
    pub command: CommandSettings,
    /// The arguments of a server.
    pub args: Vec<String>,
}

impl CellSettings {
    /// The guest's environment. Go finds its working directory in `PWD`.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let workdir = self.command.workdir.as_deref().filter(|_| !self.env.contains_key("PWD"));
        let granted = self.env.iter().map(|(name, value)| (name.as_str(), value.expose()));
        granted.chain(workdir.map(|workdir| ("PWD", workdir)))
    }

    /// A server has a home folder, and starts in `start` unless `workdir` names another.
    pub fn for_server(&self, start: &str) -> Self {
        let mut settings = self.clone();
        settings.env.entry("HOME".into()).or_insert_with(|| Secret::new(HOME_FOLDER));
        settings.command.workdir.get_or_insert_with(|| start.into());
        settings
    }

    pub fn has_grant_at_root(&self) -> bool {
        self.folders.iter().any(|path| path == "/")
    }
}
