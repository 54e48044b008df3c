//! The folders that a guest starts with, and the paths at which it sees them.
//!
//! WASI has no working directory. wasi-libc takes a relative path to start at `/`, and a mount at `.` to be one at `/`.
//! Go starts it at `PWD`, or else at the first mount, which is also where some other runtimes start. It then takes the
//! longest mount that the path begins with, even in the middle of a name.

use super::Scratch;
use crate::config::{Folder, Settings};
use std::fs::File;
use std::sync::Arc;

/// The scratch folder is here when something else is at `/`. The name hides nothing that a grant is likely to hold.
const SCRATCH_ASIDE: &str = "/.scratch";

#[derive(Clone)]
pub struct Mount {
    pub(in crate::sandbox) path: String,
    pub(super) source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    Grant {
        handle: Arc<File>,
        write: bool,
    },
    /// The scratch folder, or the folder of this name in it.
    Scratch(Arc<Scratch>, Option<&'static str>),
}

impl Mount {
    fn granted(path: &str, folder: &Folder) -> Self {
        Self { path: path.into(), source: Source::Grant { handle: folder.handle.clone(), write: folder.write } }
    }

    pub(in crate::sandbox) fn all_granted(settings: &Settings) -> Vec<Self> {
        settings.folders.iter().map(|folder| Self::granted(&folder.guest, folder)).collect()
    }

    /// Where a command sees its scratch folder.
    pub fn scratch_path(settings: &Settings) -> &'static str {
        if is_granted(settings, "/") || settings.command.workdir.is_some() { SCRATCH_ASIDE } else { "/" }
    }

    /// `has_files` says whether the call puts files into the scratch folder, or takes any from it.
    pub fn all_for_command(settings: &Settings, scratch: &Arc<Scratch>, has_files: bool) -> Vec<Self> {
        let scratch_at = |path: &str| Self { path: path.into(), source: Source::Scratch(scratch.clone(), None) };
        let scratch_path = Self::scratch_path(settings);
        let mut mounts = Self::all_granted(settings);
        mounts.push(scratch_at(scratch_path));
        // Any other call leaves the first grant first, since a Go program's relative paths may depend on that.
        let chooses_start = has_files || !settings.command.tools.is_empty();
        match &settings.command.workdir {
            Some(workdir) if workdir.guest != "/" => mounts.insert(0, Self::granted(".", workdir)),
            None if !chooses_start || settings.folders.is_empty() => {}
            // If Go started at `/`, it would look for `data.json` in a grant at `/data`.
            None if scratch_path == "/" => mounts.insert(0, scratch_at(SCRATCH_ASIDE)),
            _ => mounts.sort_by_key(|mount| mount.path != "/"),
        }
        mounts
    }

    /// Many programs take `/tmp` for granted. Through this mount, that folder is made when it is first used.
    pub fn for_temporary_files(settings: &Settings, scratch: &Arc<Scratch>) -> Option<Self> {
        (Self::scratch_path(settings) == "/" && !is_granted(settings, "/tmp"))
            .then(|| Self { path: "/tmp/".into(), source: Source::Scratch(scratch.clone(), Some("tmp")) })
    }
}

fn is_granted(settings: &Settings, path: &str) -> bool {
    settings.folders.iter().any(|folder| folder.guest == path)
}
