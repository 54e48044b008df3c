//! The folders that a guest starts with. Each is only a way into the one tree that the server keeps for it.
//!
//! WASI has no working directory, and each runtime makes one up from this list:
//!
//! - wasi-libc takes the longest name that a path begins with. It treats `/` and `.` alike, and takes the later one.
//!   Its versions of 2019 and 2020 open a relative path only through `.`.
//! - Go starts a relative path at `PWD`, or else at the first folder. It matches names even in the middle of a word,
//!   so it would look for `/data.json` in `/data`, but not in `/data/`.
//! - Zig starts a relative path at the first folder.

use super::Folder;
use toolcell_core::CellSettings;

#[derive(Clone)]
pub(crate) struct Preopen {
    pub(crate) name: String,
    pub(crate) folder: Folder,
}

impl Preopen {
    fn new(name: &str, path: &str) -> Self {
        Self { name: name.into(), folder: Folder { path: path.into(), allows_parent: name != "/" } }
    }

    /// A component may look for a grant by its name or its place. With `/` among them, the server hears of each path.
    pub(super) fn all_for_component(settings: &CellSettings) -> Vec<Self> {
        let granted = settings.folders.iter().map(|path| Self::new(path, path));
        granted.chain((!settings.has_grant_at_root()).then(|| Self::new("/", "/"))).collect()
    }

    pub(super) fn all_for_command(settings: &CellSettings) -> Vec<Self> {
        // Many programs and test suites take it that a root which is granted is their only folder.
        if settings.has_grant_at_root() {
            return vec![Self::new("/", "/")];
        }
        let start = Self::new(".", ".");
        let first = settings.command.workdir.is_some().then(|| start.clone());
        let granted = settings.folders.iter().map(|path| Self::new(&format!("{path}/"), path));
        first.into_iter().chain([Self::new("/", "/")]).chain(granted).chain([start]).collect()
    }
}
