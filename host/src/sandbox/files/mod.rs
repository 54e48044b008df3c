//! Granted folders. Wasmtime keeps a guest inside them; this adds the bounds that it lacks.

mod descriptor;
mod ledger;
mod listing;

pub(super) use ledger::Ledger;

use super::State;
use super::state::Inner;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, Dir, WasiFilesystemCtxView};
use wasmtime_wasi::p2::FsError;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::{FsPerms, OpenMode};

/// Replaces Wasmtime's interfaces whole, so that a function added to them cannot bypass ours.
pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<Inner>>(linker, |state| &mut state.inner)?;
    preopens::add_to_linker::<_, HasSelf<Inner>>(linker, |state| &mut state.inner)
}

impl Inner {
    /// Wasmtime's own implementation.
    fn filesystem(&mut self) -> WasiFilesystemCtxView<'_> {
        let (wasi, table, ..) = self.parts();
        WasiFilesystemCtxView { ctx: wasi.context.filesystem(), table }
    }

    fn ledger(&mut self) -> &mut Ledger {
        &mut self.parts().0.files
    }
}

impl preopens::Host for Inner {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let (wasi, table, _, policy) = self.parts();
        wasi.files.looked_in_vain = policy.settings.folders.is_empty();
        let mut directories = Vec::new();
        for folder in &policy.settings.folders {
            let (perms, mode) = match folder.write {
                true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
                false => (FsPerms::ReadOnly, OpenMode::READ),
            };
            let dir = Dir::new(folder.handle.try_clone()?, perms, mode, false);
            wasi.files.hold(&dir.dir, policy)?;
            directories.push((table.push(Descriptor::Dir(dir))?, folder.guest.clone()));
        }
        Ok(directories)
    }
}

impl types::Host for Inner {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<types::ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<types::ErrorCode>> {
        self.filesystem().filesystem_error_code(error)
    }
}
