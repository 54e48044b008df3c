//! The files that the host trusts or keeps to itself. They are hidden inside every grant.

use super::Traced;
use super::directories::{cache_dir, data_dir};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Linux gives another path once an upgrade has replaced the file, so it is read at the start.
static OWN_BINARY: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());

#[derive(Default)]
pub(crate) struct PrivatePaths {
    pub(crate) hidden: Vec<PathBuf>,
    /// The folders that are served. One that is granted itself shows all but its `.wasm` files.
    pub(crate) tools: Vec<PathBuf>,
    /// What any component is granted.
    pub(crate) granted: Vec<PathBuf>,
}

impl PrivatePaths {
    /// `own_files` are those that the config names. The rest is the same for every config.
    pub(super) fn new(served: &[PathBuf], own_files: Vec<PathBuf>, granted: BTreeSet<PathBuf>) -> Self {
        let (tools, mut hidden): (Vec<_>, Vec<_>) = served.iter().cloned().partition(|path| path.is_dir());
        hidden.extend(own_files);
        hidden.extend([cache_dir(), data_dir(), OWN_BINARY.clone()].into_iter().flatten());
        // It shows the memory and the environment of the host and of each worker.
        hidden.extend(cfg!(target_os = "linux").then(|| "/proc".into()));
        Self { hidden, tools, granted: granted.into_iter().collect() }
    }

    /// The private path that `real_path` is, or lies inside. Nothing there could be shown, so it cannot be granted.
    pub(crate) fn holding(&self, real_path: &Path) -> Option<&Path> {
        let is_tool = |tools: &&PathBuf| {
            let is_wasm = real_path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"));
            is_wasm && real_path.parent() == Some(&Traced::of(tools).real)
        };
        let hidden = self.hidden.iter().find(|path| real_path.starts_with(Traced::of(path).real));
        hidden.or_else(|| self.tools.iter().find(is_tool)).map(PathBuf::as_path)
    }
}
