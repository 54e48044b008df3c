//! One version of one file: its description at once, and its code when that is needed.

use anyhow::Result;
use bytes::Bytes;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;
use toolcell_cell::{Code, Description, GuestHost, LocalExecutor};
use toolcell_core::{Charge, Digest};

pub struct Build {
    pub path: PathBuf,
    pub digest: Digest,
    pub description: Description,
    /// What the compiler has just made, and whether the cache has taken it.
    fresh: Mutex<Option<(Bytes, bool)>>,
    pub(super) local_executor: OnceCell<Arc<LocalExecutor>>,
    pub(super) code_file: OnceLock<File>,
    /// Pays for the descriptor of code that is held ready.
    pub(super) place: OnceLock<Charge>,
}

/// Native code that nobody can change.
pub(super) enum Compiled {
    Copy(NamedTempFile),
    Bytes(Bytes),
}

impl Build {
    pub(super) fn new(path: &Path, digest: Digest, description: Description, fresh: Option<(Bytes, bool)>) -> Self {
        Self {
            path: path.to_owned(),
            digest,
            description,
            fresh: Mutex::new(fresh),
            local_executor: OnceCell::new(),
            code_file: OnceLock::new(),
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
