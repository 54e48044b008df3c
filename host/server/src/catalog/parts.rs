//! Reads a `.wasm` file once, for its digests and its own files.

use crate::own_files::{OwnFiles, find_section};
use anyhow::{Context, Result};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use toolcell_core::{Digest, Digester};

pub(super) struct Parts {
    pub(super) digest: Digest,
    /// The digest and the length of what is compiled. That is the whole file, unless it has files of its own.
    pub(super) code: (Digest, usize),
    pub(super) own_files: Option<Arc<OwnFiles>>,
}

impl Parts {
    /// The archive is copied into `folder` as it is hashed, so a guest reads the very bytes that are pinned.
    pub(super) fn read(mut file: impl Read + Seek, limit: usize, folder: &Path) -> Result<Self> {
        let section = find_section(&mut file)?;
        file.rewind()?;
        let (mut file, mut digester) =
            (io::BufReader::with_capacity(64 * 1024, file.take(limit as u64)), Digester::default());
        let length =
            io::copy(&mut file.by_ref().take(section.as_ref().map_or(u64::MAX, |it| it.start)), &mut digester)?;
        let code = (digester.digest(), length.try_into()?);
        let Some(section) = section else { return Ok(Self { digest: code.0.clone(), code, own_files: None }) };
        io::copy(&mut file.by_ref().take(section.end - section.start), &mut digester)?;
        let no_copy = || format!("its own files cannot be copied to {}", folder.display());
        let mut archive = tempfile::tempfile_in(folder).with_context(no_copy)?;
        io::copy(&mut file, &mut Both(&mut digester, &mut archive)).with_context(no_copy)?;
        let own_files = OwnFiles::open(archive).context("the files that it carries cannot be read; build it again")?;
        Ok(Self { digest: digester.digest(), code, own_files: Some(own_files.into()) })
    }
}

struct Both<A, B>(A, B);

impl<A: Write, B: Write> Write for Both<A, B> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes).and_then(|()| self.1.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().and_then(|()| self.1.flush())
    }
}
