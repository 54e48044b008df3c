//! `toolcell:posix`, which adds modes and locks to `wasi:filesystem`.

use crate::sandbox::CellState;
use bindings::toolcell::posix::files::{self, Outcome};
use toolcell_core::services::files::{FileError, FileRequest, LockExtent, LockKind, Subject};
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "import toolcell:posix/files@1.0.0;",
        imports: {
            "toolcell:posix/files.mode": trappable,
            "toolcell:posix/files.identity": trappable,
            "toolcell:posix/files.links": trappable,
            "toolcell:posix/files.set-creation-modes": trappable,
            default: async | trappable,
        },
    });
}

pub(super) fn link(linker: &mut Linker<CellState>) -> Result<()> {
    files::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)
}

impl CellState {
    async fn outcome_of(&mut self, request: FileRequest) -> Result<Outcome> {
        Ok(match self.host().on_files(request).await {
            Ok(_) => Outcome::Done,
            Err(FileError::Fault(fault)) => return Err(fault.into()),
            Err(FileError::Busy) => Outcome::Busy,
            Err(FileError::Access | FileError::NotPermitted | FileError::ReadOnly) => Outcome::NotPermitted,
            Err(FileError::NotFound) => Outcome::NotFound,
            Err(FileError::Unsupported) => Outcome::Unsupported,
            Err(_) => Outcome::Failed,
        })
    }

    async fn lock(&mut self, kind: files::LockKind, extent: LockExtent) -> Result<Outcome> {
        let kind = match kind {
            files::LockKind::Unlocked => LockKind::Unlocked,
            files::LockKind::Shared => LockKind::Shared,
            files::LockKind::Exclusive => LockKind::Exclusive,
        };
        match self.posix.chosen {
            Some((Subject::File(file), _)) => self.outcome_of(FileRequest::Lock { file, kind, extent }).await,
            // A folder is not held open, so nothing could hold its lock.
            Some(_) => Ok(Outcome::Unsupported),
            None => Ok(Outcome::NotFound),
        }
    }
}

impl files::Host for CellState {
    fn mode(&mut self) -> Result<u32> {
        Ok(self.posix.chosen.as_ref().map_or(0, |(_, status)| status.mode))
    }

    fn identity(&mut self) -> Result<u64> {
        Ok(self.posix.chosen.as_ref().map_or(0, |(_, status)| status.identity))
    }

    fn links(&mut self) -> Result<u64> {
        Ok(self.posix.chosen.as_ref().map_or(0, |(_, status)| status.links))
    }

    async fn set_mode(&mut self, mode: u32) -> Result<Outcome> {
        let Some((of, _)) = self.posix.chosen.clone() else { return Ok(Outcome::NotFound) };
        self.outcome_of(FileRequest::SetMode { of, mode }).await
    }

    fn set_creation_modes(&mut self, file: u32, folder: u32) -> Result<()> {
        // An instance that was started ahead of its call would lose these, so this counts as a use of the host.
        self.scope();
        (self.posix.file_mode, self.posix.folder_mode) = (Some(file), Some(folder));
        Ok(())
    }

    async fn lock_range(&mut self, kind: files::LockKind, start: u64, length: u64) -> Result<Outcome> {
        self.lock(kind, LockExtent::Range { start, length, is_test: false }).await
    }

    async fn test_range(&mut self, kind: files::LockKind, start: u64, length: u64) -> Result<Outcome> {
        self.lock(kind, LockExtent::Range { start, length, is_test: true }).await
    }

    async fn lock_whole(&mut self, kind: files::LockKind) -> Result<Outcome> {
        self.lock(kind, LockExtent::Whole).await
    }
}
