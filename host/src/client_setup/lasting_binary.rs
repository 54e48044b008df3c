//! A path to this program that will still be there when a client starts it.

use crate::terminal;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use toolcell_server::config::{cache_dir, data_dir};
use toolcell_server::review::shown;

/// The folders in which npx, uvx, pnpm and Bun unpack what they run begin like this, wherever their caches are.
const FOLDERS_OF_RUNNERS: [&str; 5] = ["_npx", "archive-v", "environments-v", "dlx", "bunx-"];

/// A package's name would not do in its place: toolcell has published none, and someone else may.
pub(crate) fn lasting_binary() -> Result<PathBuf> {
    let running = std::env::current_exe()?;
    if !is_in_cache(&running) {
        return Ok(running);
    }
    let folder =
        data_dir().context("toolcell runs from a cache, and has no folder to copy itself to; set XDG_DATA_HOME")?;
    let lasting = folder.join("bin").join(format!("toolcell{}", std::env::consts::EXE_SUFFIX));
    copy(&running, &lasting)
        .with_context(|| format!("cannot copy toolcell out of its cache to {}", shown(&lasting)))?;
    terminal::say(format_args!("This toolcell lies in a cache, so it was copied to {}.", shown(&lasting)));
    Ok(lasting)
}

fn is_in_cache(program: &Path) -> bool {
    let is_of_runner = |name: &str| FOLDERS_OF_RUNNERS.iter().any(|start| name.starts_with(start));
    let caches = cache_dir().and_then(|own| own.parent()?.canonicalize().ok());
    program.iter().filter_map(|name| name.to_str()).any(is_of_runner)
        || caches.is_some_and(|it| program.starts_with(it))
}

/// The copy is renamed into place, as a client may be running an older one.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    std::fs::copy(from, &draft)?;
    Ok(draft.persist(to)?)
}
