//! Reads a `.wasm` file once, for its digests and its own files.

use super::cache::Cache;
use crate::own_files::{OwnFiles, find_section};
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use toolcell_core::{Digest, Digester};

const READ_AT_ONCE: usize = 64 * 1024;

pub(super) struct Parts {
    pub(super) digest: Digest,
    /// The digest and the length of what is compiled. That is the whole file, unless it has files of its own.
    pub(super) code: (Digest, usize),
    /// With the digest of their archive.
    pub(super) own_files: Option<(Arc<OwnFiles>, Digest)>,
}

impl Parts {
    /// The archive is copied into `folder` as it is hashed, so a guest reads the very bytes that are pinned.
    pub(super) fn read(mut file: impl Read + Seek, limit: usize, folder: &Path) -> Result<Self> {
        let section = find_section(&mut file)?;
        file.rewind()?;
        let (mut file, mut digester) =
            (io::BufReader::with_capacity(READ_AT_ONCE, file.take(limit as u64)), Digester::default());
        let length =
            io::copy(&mut file.by_ref().take(section.as_ref().map_or(u64::MAX, |it| it.start)), &mut digester)?;
        let code = (digester.digest(), length.try_into()?);
        let Some(section) = section else { return Ok(Self { digest: code.0.clone(), code, own_files: None }) };
        io::copy(&mut file.by_ref().take(section.end - section.start), &mut digester)?;
        let own_files = Some(copy_archive(file, &mut digester, folder)?);
        Ok(Self { digest: digester.digest(), code, own_files })
    }

    /// Hashing a language's runtime would take a quarter of a server's start, so such a file's digests are remembered.
    ///
    /// What runs is still what they name. The archive is hashed again as it is copied, and code is only ever compiled
    /// from bytes that have just been checked against their digest.
    pub(super) fn read_or_recall(mut file: File, limit: usize, cache: &Cache) -> Result<Self> {
        let (Some(section), Some(key)) = (find_section(&mut file)?, settled_version(&file)) else {
            return Self::read(file, limit, &cache.folder);
        };
        if let Some((digest, code, of_archive)) = cache.digests::<(_, _, Digest)>(&key) {
            file.seek(SeekFrom::Start(section.end))?;
            let archive = io::BufReader::with_capacity(READ_AT_ONCE, (&file).take(limit as u64));
            let own_files = copy_archive(archive, io::sink(), &cache.folder)?;
            if own_files.1 == of_archive {
                return Ok(Self { digest, code, own_files: Some(own_files) });
            }
        }
        let parts = Self::read(file, limit, &cache.folder)?;
        if let Some((_, of_archive)) = &parts.own_files {
            // If this fails, the next start only hashes again.
            let _ = cache.store_digests(&key, &(&parts.digest, &parts.code, of_archive));
        }
        Ok(parts)
    }
}

/// Names one version of one file. A file that has changed just now could change again within the same tick of its clock.
#[cfg(unix)]
fn settled_version(file: &File) -> Option<Digest> {
    use std::os::unix::fs::MetadataExt;
    const SETTLED_AFTER_SECONDS: u64 = 2;
    let about = file.metadata().ok()?;
    let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs();
    let is_settled = now.checked_sub(about.ctime().try_into().ok()?)? > SETTLED_AFTER_SECONDS;
    let version = (about.dev(), about.ino(), about.size(), about.ctime(), about.ctime_nsec());
    is_settled.then(|| Digest::of(format!("{version:?}").as_bytes()))
}

/// No time of a file tells here that it has not changed, as a program can set each of them.
#[cfg(not(unix))]
fn settled_version(_: &File) -> Option<Digest> {
    None
}

/// `also` gets the bytes too.
fn copy_archive(mut archive: impl Read, also: impl Write, folder: &Path) -> Result<(Arc<OwnFiles>, Digest)> {
    let no_copy = || format!("its own files cannot be copied to {}", folder.display());
    let (mut copy, mut digester) = (tempfile::tempfile_in(folder).with_context(no_copy)?, Digester::default());
    io::copy(&mut archive, &mut Both(also, Both(&mut digester, &mut copy))).with_context(no_copy)?;
    let own_files = OwnFiles::open(copy).context("the files that it carries cannot be read; build it again")?;
    Ok((own_files.into(), digester.digest()))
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
