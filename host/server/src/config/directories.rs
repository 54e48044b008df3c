//! Where toolcell keeps its own files.

use etcetera::BaseStrategy;
use std::path::PathBuf;

/// The compile cache: under `XDG_CACHE_HOME`, or else where the platform keeps caches.
pub fn cache_dir() -> Option<PathBuf> {
    let native = || etcetera::base_strategy::choose_native_strategy().ok().map(|base| base.cache_dir());
    Some(absolute_variable("XDG_CACHE_HOME").or_else(native)?.join("toolcell"))
}

pub(super) fn default_store() -> Option<PathBuf> {
    Some(data_dir()?.join("keyvalue.sqlite"))
}

/// What toolcell stores: under `XDG_DATA_HOME`, or else where the platform keeps such data.
pub fn data_dir() -> Option<PathBuf> {
    let native = || etcetera::base_strategy::choose_native_strategy().ok().map(|base| base.data_dir());
    Some(absolute_variable("XDG_DATA_HOME").or_else(native)?.join("toolcell"))
}

fn absolute_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Where a server on stdio keeps its data, in one folder for each caller.
pub fn servers_folder(component: &toolcell_core::ComponentName) -> Option<PathBuf> {
    Some(data_dir()?.join("servers").join(component.as_str()))
}

/// The two files of the record of calls that is kept without `[audit]`, the older first.
pub fn record_files() -> Option<[PathBuf; 2]> {
    let folder = data_dir()?.join("record");
    Some(["calls.1.jsonl", "calls.jsonl"].map(|name| folder.join(name)))
}
