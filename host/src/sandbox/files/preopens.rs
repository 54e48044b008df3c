//! The folders that a guest starts with.

use crate::sandbox::state::Capabilities;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::{FsPerms, OpenMode};

impl preopens::Host for Capabilities {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let scope = self.scope().clone();
        let folders = &scope.policy.settings.folders;
        if folders.is_empty() {
            scope.access.look_for_folders_in_vain();
        }
        let (wasi, table) = self.wasi();
        let mut directories = Vec::new();
        for folder in folders {
            let (perms, mode) = match folder.write {
                true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
                false => (FsPerms::ReadOnly, OpenMode::READ),
            };
            let dir = Dir::new(folder.handle.try_clone()?, perms, mode, false);
            wasi.files.count_open(&dir.dir)?;
            directories.push((table.push(Descriptor::Dir(dir))?, folder.guest.clone()));
        }
        Ok(directories)
    }
}
