//! One version of one file: its description at once, and its code when that is needed.

use crate::own_files::OwnFiles;
use anyhow::Result;
use bytes::Bytes;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;
use toolcell_cell::{Code, Description, GuestHost, Kind, LocalExecutor};
use toolcell_core::{Charge, Digest};

pub(crate) struct Build {
    pub(crate) path: PathBuf,
    pub(crate) digest: Digest,
    pub(crate) description: Description,
    pub(crate) own_files: Option<Arc<OwnFiles>>,
    pub(super) code: Arc<NativeCode>,
}

/// The compiled part of a file. Files that differ only in their own files share one.
pub(super) struct NativeCode {
    pub(super) digest: Digest,
    pub(super) length: usize,
    pub(super) description: OnceCell<Description>,
    /// What the compiler has just made, and whether the cache has taken it.
    pub(super) fresh: Mutex<Option<(Bytes, bool)>>,
    pub(super) local_executor: OnceCell<Arc<LocalExecutor>>,
    /// The code for workers, once it is held ready.
    pub(super) file: tokio::sync::Mutex<Option<File>>,
    /// The code that workers run until the optimised code is ready.
    pub(super) baseline: Mutex<Option<File>>,
    /// Pays for the descriptor of code that is held ready.
    pub(super) place: OnceLock<Charge>,
}

/// Native code that nobody can change.
pub(super) enum Compiled {
    Copy(NamedTempFile),
    Bytes(Bytes),
}

impl Build {
    /// The description of the file as what the operator says that it is.
    pub(crate) fn description_with(&self, kind: Option<Kind>) -> Description {
        self.description.as_kind(self.kind_with(kind))
    }

    /// Whether its optimised code is still to come.
    pub(crate) fn is_on_baseline(&self) -> bool {
        self.code.baseline.lock().is_some()
    }

    /// Whether it has just been compiled, and its code is still in memory.
    pub(crate) fn is_fresh(&self) -> bool {
        self.code.fresh.lock().is_some()
    }

    pub(crate) fn shares_code_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.code, &other.code)
    }

    pub(crate) fn kind_with(&self, kind: Option<Kind>) -> Kind {
        kind.filter(|_| self.description.kind.is_program()).unwrap_or(self.description.kind)
    }
}

impl NativeCode {
    pub(super) fn new((digest, length): (Digest, usize)) -> Self {
        Self {
            digest,
            length,
            description: OnceCell::new(),
            fresh: Mutex::default(),
            local_executor: OnceCell::new(),
            file: Default::default(),
            baseline: Mutex::default(),
            place: OnceLock::new(),
        }
    }

    pub(super) fn code_in_memory(&self) -> Option<Compiled> {
        self.fresh.lock().as_ref().map(|(code, _)| Compiled::Bytes(code.clone()))
    }

    pub(super) fn forget_code(&self) {
        *self.fresh.lock() = None;
    }

    pub(super) fn forget_code_if_cached(&self) {
        self.fresh.lock().take_if(|(_, is_cached)| *is_cached);
    }
}

impl Compiled {
    #[expect(unsafe_code, reason = "Wasmtime cannot check native code")]
    pub(super) fn load(&self, host: &GuestHost) -> Result<Code> {
        let engine = host.engine();
        // SAFETY: these are the bytes that our own compiler wrote before it ran any guest, with the same engine
        // settings: from its channel, or with their checksum from a folder that only this user can write and that is
        // hidden from every guest. The copy loses its name next.
        Ok(unsafe {
            match self {
                // Windows cannot remove a file that is mapped, so each start would leave a copy behind.
                Self::Copy(copy) if cfg!(windows) => Code::deserialize(engine, &std::fs::read(copy.path())?),
                Self::Copy(copy) => Code::map_file(engine, copy.path()),
                Self::Bytes(bytes) => Code::deserialize(engine, bytes),
            }
        }?)
    }

    pub(super) fn into_nameless_file(self) -> io::Result<File> {
        match self {
            Self::Copy(copy) => File::open(copy.path()),
            // With no cache there may be no folder to write in at all, as in a read-only container.
            #[cfg(target_os = "linux")]
            Self::Bytes(bytes) => {
                use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
                let mut file =
                    File::from(memfd_create("toolcell.code", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
                io::Write::write_all(&mut file, &bytes)?;
                fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
                Ok(file)
            }
            #[cfg(not(target_os = "linux"))]
            Self::Bytes(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}
