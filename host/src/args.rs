//! The arguments that several commands share.

use crate::limit_flags::LimitFlags;
use clap::Args;
use std::path::{Path, PathBuf};
use toolcell_core::ComponentName;
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::{scan, shown};

#[derive(Args)]
pub(super) struct ConfigFile {
    /// The file with limits and grants. None is ever found by looking
    #[arg(long, env = "TOOLCELL_CONFIG", value_name = "FILE", hide_env_values = true)]
    config: Option<std::ffi::OsString>,
}

impl ConfigFile {
    /// An empty variable counts as unset.
    pub(super) fn path(&self) -> Option<PathBuf> {
        self.config.clone().filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// A config is never found by looking, as it may be a stranger's. Its owner would still want to know that it is idle.
    pub(super) fn mention_if_overlooked(&self, tools: &[PathBuf]) {
        let around = tools.iter().flat_map(|path| path.ancestors().take(2)).chain([Path::new("")]);
        let mut configs = around.map(|folder| folder.join("toolcell.toml")).filter(|_| self.path().is_none());
        if let Some(file) = configs.find(|file| file.is_file()).as_deref().map(shown) {
            tracing::warn!("{file} is not used; if you trust what it grants, pass --config {file}");
        }
    }
}

#[derive(Args)]
pub(super) struct Settings {
    #[command(flatten)]
    pub(super) file: ConfigFile,
    #[command(flatten)]
    pub(super) limits: LimitFlags,
}

impl Settings {
    pub(super) fn inputs(&self, tools: &[PathBuf]) -> Inputs {
        Inputs { file: self.file.path(), limits: self.limits.0.clone(), tools: tools.into(), ..Inputs::default() }
    }

    pub(super) fn load(&self, tools: &[PathBuf]) -> anyhow::Result<Config> {
        Config::load(self.inputs(tools))
    }
}

#[derive(Args)]
pub(super) struct ToolsFolder {
    /// The folder of installed components (default: `tools`, here or beside the config)
    #[arg(long, env = "TOOLCELL_DIR", hide_env_values = true)]
    dir: Option<PathBuf>,
}

impl ToolsFolder {
    pub(super) fn is_given(&self) -> bool {
        self.dir.is_some()
    }

    /// Of the two default folders, the one that has the component wins, and then one that exists.
    pub(super) fn path(&self, config: &ConfigFile, name: &ComponentName) -> PathBuf {
        let here = PathBuf::from("tools");
        let beside = config.path().map_or(here.clone(), |config| config.with_file_name("tools"));
        let has_it = |folder: &PathBuf| scan(std::slice::from_ref(folder)).is_ok_and(|it| it.files.contains_key(name));
        let is_beside = has_it(&beside) || (beside.is_dir() && !here.is_dir());
        self.dir.clone().unwrap_or(if is_beside { beside } else { here })
    }
}
