//! Remembers where `add` has got a file from, until `lock` pins it.
//!
//! The notes are among the user's own data, as the folder of tools may be a stranger's.

use std::path::PathBuf;
use toolcell_core::{ComponentName, Digest};
use toolcell_server::config::data_dir;

pub(super) fn note_source(name: &ComponentName, digest: &Digest, source: &str) {
    let write = |path: PathBuf| {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(path, source)
    };
    if note_path(name, digest).is_none_or(|path| write(path).is_err()) {
        tracing::warn!("its source cannot be noted in your data folder; add it again once there is a lock file");
    }
}

pub(crate) fn noted_source(name: &ComponentName, digest: &Digest) -> Option<String> {
    std::fs::read_to_string(note_path(name, digest)?).ok()
}

fn note_path(name: &ComponentName, digest: &Digest) -> Option<PathBuf> {
    Some(data_dir()?.join("sources").join(format!("{name}-{}", digest.hex())))
}
