//! The arguments that several commands share.

use crate::limit_flags::LimitFlags;
use clap::Args;
use std::path::PathBuf;
use toolcell_server::config::{Config, Inputs};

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
    /// The folder of installed components
    #[arg(long, env = "TOOLCELL_DIR", default_value = "tools", hide_env_values = true)]
    pub(super) dir: PathBuf,
}
