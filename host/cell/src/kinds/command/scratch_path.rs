//! The name of a file that a caller sends or collects.

use toolcell_core::text;

const MAX_LEVELS: usize = 32;
const MAX_NAME: usize = 255;
const MAX_PATH: usize = 1024;

/// A path whose spelling stays inside the scratch folder.
#[derive(Clone, PartialEq)]
pub(super) struct ScratchPath(String);

impl ScratchPath {
    pub(super) fn new(path: &str) -> Result<Self, String> {
        let refuse = |why: &str| Err(format!("the file name `{}` {why}", text::name(path)));
        if path.len() > MAX_PATH {
            return refuse(&format!("is longer than {MAX_PATH} bytes"));
        }
        let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
        let is_special = |c: char| c.is_control() || c == '\\' || cfg!(windows) && c == ':';
        if path.starts_with('/') || names.is_empty() || names.contains(&"..") || path.contains(is_special) {
            return refuse("does not lead to a file in the scratch folder; use a relative one, like `src/a.txt`");
        }
        if names.len() > MAX_LEVELS || names.iter().any(|name| name.len() > MAX_NAME) {
            return refuse(&format!("has more than {MAX_LEVELS} parts, or a part of more than {MAX_NAME} bytes"));
        }
        Ok(Self(names.join("/")))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders that lead to it.
    pub(super) fn parents(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(at, _)| &self.0[..at])
    }
}
