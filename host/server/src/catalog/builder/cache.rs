//! Compiled code and descriptions, in a folder that only this user can write.
//!
//! An entry is `KEY.code` and `KEY.json`. The second holds its own checksum on its first line, and
//! the first's checksum inside. `KEY.recent` has what expires, and `KEY.digests` those of a large file. Files
//! appear by rename, so processes need no lock.

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use tempfile::NamedTempFile;
use toolcell_cell::Description;
use toolcell_core::{Digest, Size};

/// Raise it when the same file would be described differently.
const VERSION: u32 = 6;
/// A server's lists may come from an API, so it is asked again after this time.
const RECENT: Duration = Duration::from_secs(24 * 3600);
/// A temporary file older than this was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);
const COPIED_AT_ONCE: u64 = 4 << 20;
/// A count of the folder is trusted for this many times as long as it took. A small folder is then counted at each
/// write, and a thousand writes in a row do not each count a large one.
const COUNT_LASTS: u32 = 20;

pub(in crate::catalog) struct Cache {
    pub(super) folder: PathBuf,
    engine: u64,
    limit: Size,
    last_count: Mutex<Option<Count>>,
}

/// The size of the folder when it was last counted, and of what this process has written since.
struct Count {
    bytes: u64,
    trusted_until: Instant,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    key: String,
    /// It is a CRC, as it is only to find damage, and SHA-256 would take a tenth of a large server's start.
    code: u32,
    description: Description,
}

impl Cache {
    pub(super) fn open(folder: PathBuf, engine: impl Hash, limit: Size) -> Result<Self> {
        make_private(&folder).with_context(|| folder.display().to_string())?;
        let mut hasher = DefaultHasher::new();
        (engine, env!("CARGO_PKG_VERSION"), VERSION).hash(&mut hasher);
        Ok(Self { folder, engine: hasher.finish(), limit, last_count: Mutex::default() })
    }

    /// What `file` was described as, without a look at its code.
    pub(super) fn description(&self, file: &Digest) -> Option<Description> {
        let description = self.manifest(file)?.description;
        // The entry that was used longest ago is found by this time.
        let _ = File::open(self.path(file, "json")).and_then(|manifest| manifest.set_modified(SystemTime::now()));
        Some(description)
    }

    /// A copy of the code, or `None` if the entry is gone or damaged.
    ///
    /// A mapped file that someone overwrites kills the process. So what is mapped is a copy, which loses its name at
    /// once. Unlike a copy in memory, the system can drop its pages, and many file systems share its blocks.
    pub(super) fn code(&self, file: &Digest) -> Option<NamedTempFile> {
        let manifest = self.manifest(file)?;
        let path = self.path(file, "code");
        let mut copy = tempfile::Builder::new().suffix(".code.tmp").tempfile_in(&self.folder).ok()?;
        if copy_with_checksum(File::open(&path).ok()?, &mut copy).ok()? != manifest.code {
            tracing::warn!("the cache entry {} is damaged, and is built again", path.display());
            return None;
        }
        Some(copy)
    }

    pub(super) fn store(&self, file: &Digest, description: &Description, code: &[u8]) -> Result<()> {
        let manifest = Manifest { key: self.key(file), code: crc_of(code)?.sum(), description: description.clone() };
        let manifest = with_checksum(&manifest)?;
        let room = self.limit.0.checked_sub(code.len() + manifest.len());
        self.shrink_to(
            room.with_context(|| format!("it is larger than {}, the limit that `max-cache` sets", self.limit))?,
        )?;
        self.write(&self.path(file, "code"), code)?;
        self.write(&self.path(file, "json"), manifest.as_bytes())?;
        // Another process may have taken the same room.
        self.shrink_to(self.limit.0)
    }

    pub(super) fn remove(&self, file: &Digest) {
        for extension in ["json", "code"] {
            let _ = fs::remove_file(self.path(file, extension));
        }
    }

    /// What was stored under `key` within the last day, such as a server's lists.
    pub(in crate::catalog) fn recent<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        let path = self.path(key, "recent");
        path.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < RECENT)?;
        read_checked(&path)
    }

    pub(in crate::catalog) fn store_recent(&self, key: &Digest, value: &impl Serialize) -> Result<()> {
        self.write(&self.path(key, "recent"), with_checksum(value)?.as_bytes())?;
        self.shrink_to(self.limit.0)
    }

    /// What a file has hashed to, under the key of its identity, its times and its own files.
    pub(super) fn digests<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        read_checked(&self.path(key, "digests"))
    }

    pub(super) fn store_digests(&self, key: &Digest, digests: &impl Serialize) -> Result<()> {
        self.write(&self.path(key, "digests"), with_checksum(digests)?.as_bytes())
    }

    fn manifest(&self, file: &Digest) -> Option<Manifest> {
        read_checked(&self.path(file, "json")).filter(|manifest: &Manifest| manifest.key == self.key(file))
    }

    fn key(&self, file: &Digest) -> String {
        format!("{}-{:016x}", file.hex(), self.engine)
    }

    fn path(&self, file: &Digest, extension: &str) -> PathBuf {
        self.folder.join(self.key(file)).with_extension(extension)
    }

    /// It does not sync, since the checksums catch what a crash tears.
    fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut temporary = tempfile::Builder::new().suffix(".tmp").tempfile_in(&self.folder)?;
        temporary.write_all(bytes)?;
        #[cfg(unix)]
        temporary.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400))?;
        temporary.persist(path)?;
        if let Some(count) = &mut *self.last_count.lock() {
            count.bytes += bytes.len() as u64;
        }
        Ok(())
    }

    /// Removes the entries that were used longest ago.
    fn shrink_to(&self, bytes: usize) -> Result<()> {
        let (mut last_count, start) = (self.last_count.lock(), Instant::now());
        if last_count.as_ref().is_some_and(|count| count.bytes <= bytes as u64 && start < count.trusted_until) {
            return Ok(());
        }
        let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let mut files = Vec::new();
        for path in self.folder.read_dir()?.flatten().map(|entry| entry.path()) {
            let used = modified(&path.with_extension("json")).max(modified(&path));
            if path.extension().is_some_and(|extension| extension != "tmp") {
                files.push((used, path.metadata().map_or(0, |metadata| metadata.len()), path));
            } else if used.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(path);
            }
        }
        files.sort();
        let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in files {
            if total <= bytes as u64 {
                break;
            }
            total -= size;
            let _ = fs::remove_file(path);
        }
        *last_count = Some(Count { bytes: total, trusted_until: Instant::now() + start.elapsed() * COUNT_LASTS });
        Ok(())
    }
}

/// Gives the checksum of the copy. A second thread reads each piece back while the next is being copied.
fn copy_with_checksum(source: File, copy: &mut NamedTempFile) -> std::io::Result<u32> {
    let (lengths, copied) = std::sync::mpsc::channel();
    let (written, mut sum) = (copy.reopen()?, flate2::Crc::new());
    std::thread::scope(|scope| {
        let read_back = move || {
            copied.iter().try_for_each(|length| crc_of((&written).take(length)).map(|it| sum.combine(&it)))?;
            Ok(sum.sum())
        };
        let reader = std::thread::Builder::new().spawn_scoped(scope, read_back)?;
        while let length @ 1.. = std::io::copy(&mut (&source).take(COPIED_AT_ONCE), copy.as_file_mut())? {
            let _ = lengths.send(length);
        }
        drop(lengths);
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn crc_of(file: impl Read) -> std::io::Result<flate2::Crc> {
    let mut writer = flate2::CrcWriter::new(std::io::sink());
    std::io::copy(&mut std::io::BufReader::with_capacity(256 * 1024, file), &mut writer)?;
    let mut crc = flate2::Crc::new();
    crc.combine(writer.crc());
    Ok(crc)
}

fn with_checksum(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    Ok(format!("{}\n{json}", Digest::of(json.as_bytes())))
}

fn read_checked<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let text = fs::read_to_string(path).ok()?;
    let (_, json) = text.split_once('\n').filter(|(sum, json)| *sum == Digest::of(json.as_bytes()).to_string())?;
    serde_json::from_str(json).ok()
}

#[cfg(unix)]
fn make_private(folder: &Path) -> Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = folder.metadata()?;
    let is_ours_alone = metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0;
    ensure!(is_ours_alone, "others can write to it, so it may hold their code; remove it");
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(folder, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}

/// The user's local application data is private by default.
#[cfg(not(unix))]
fn make_private(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    ensure!(folder.is_dir(), "it is no folder");
    Ok(())
}
