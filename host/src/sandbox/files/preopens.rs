//! Opens the folders that a guest starts with.

use super::mounts::{Mount, Source};
use crate::sandbox::state::Capabilities;
use std::sync::Once;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::{FsPerms, OpenMode};

impl Capabilities {
    /// Returns `None` if no scratch folder can be made, since most commands get by without one.
    pub(in crate::sandbox) fn open_mount(&mut self, mount: &Mount) -> wasmtime::Result<Option<Resource<Descriptor>>> {
        self.note_search_for_folders();
        let (file, write) = match &mount.source {
            Source::Grant { handle, write } => (handle.try_clone()?, *write),
            Source::Scratch(scratch, inner) => match scratch.open(*inner) {
                Ok(file) => (file, true),
                Err(fault) => {
                    static WARNING: Once = Once::new();
                    WARNING.call_once(|| tracing::warn!("a command {fault}"));
                    return Ok(None);
                }
            },
        };
        let (perms, mode) = match write {
            true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
            false => (FsPerms::ReadOnly, OpenMode::READ),
        };
        let dir = Dir::new(file, perms, mode, false);
        let (wasi, table) = self.wasi();
        wasi.files.count_open(&dir.dir)?;
        Ok(Some(table.push(Descriptor::Dir(dir))?))
    }

    fn note_search_for_folders(&mut self) {
        let scope = self.scope();
        if scope.policy.settings.folders.is_empty() {
            scope.access.look_for_folders_in_vain();
        }
    }
}

impl preopens::Host for Capabilities {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        self.note_search_for_folders();
        let mut directories = Vec::new();
        for mount in self.wasi().0.mounts.clone() {
            directories.extend(self.open_mount(&mount)?.map(|handle| (handle, mount.path)));
        }
        Ok(directories)
    }
}
