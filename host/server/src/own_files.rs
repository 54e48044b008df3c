//! The files that a `.wasm` file carries for its guest: a ZIP archive in its last section.
//!
//! What stands before that section is its code. Many files have the same code, such as the runtime of a language. That
//! is compiled alone and known by its own digest, so nothing in one file's archive can reach what another runs.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use toolcell_cell::Kind;
use toolcell_core::text;
use zip::ZipArchive;

const SECTION_NAME: &[u8] = b"\x0etoolcell:files";
const SEALED_FOLDER: &str = ".toolcell";
const SCRIPT_ENDINGS: [&str; 4] = [".js", ".cjs", ".mjs", "package.json"];
/// Python prefers a new file of these kinds to a module of the same name that the component carries.
const PYTHON_ENDINGS: [&str; 2] = [".py", ".pyc"];
const MANIFEST: &str = ".toolcell/manifest.json";
const MAX_MANIFEST: u64 = 64 * 1024;
const ENTRY: &str = ".toolcell/entry";
const MAX_ENTRY: u64 = 256 * 1024;
const MAX_ENTRIES: usize = 200_000;
const MAX_NOTES: usize = 20;
/// No file that a toolchain makes has more sections than this.
const MAX_SECTIONS: usize = 100_000;

pub(crate) struct OwnFiles {
    archive: Mutex<ZipArchive<BufReader<File>>>,
    files: BTreeMap<Box<str>, PackedFile>,
    pub(crate) manifest: Manifest,
    /// An SDK's guest is sent this at its start.
    pub(crate) sdk_entry: Option<Bytes>,
}

/// What the file's maker says of it. None of it grants anything.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    pub(crate) kind: Option<Kind>,
    pub(crate) package: Option<Package>,
    pub(crate) notes: Vec<String>,
    /// A file has this if it was made with the SDK for Python or TypeScript.
    pub(crate) sdk: Option<SdkGuest>,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct SdkGuest {
    /// Whether its modules hold anything that can change.
    pub(crate) keep: bool,
}

/// The published package that a file was made of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The registry's hash of the package's archive.
    pub integrity: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Packed {
    File(PackedFile),
    Folder,
}

#[derive(Clone, Copy)]
pub(crate) struct PackedFile {
    index: usize,
    pub(crate) size: u64,
}

/// Whether the guest is kept from changing this path. A change of its code would outlast an update and the lock file.
pub(crate) fn is_sealed(names: &[String], packed: Option<Packed>) -> bool {
    let ends_in = |endings: &[&str]| names.last().is_some_and(|name| endings.iter().any(|it| name.ends_with(it)));
    names.first().is_some_and(|name| name == SEALED_FOLDER)
        || ends_in(&PYTHON_ENDINGS)
        || (matches!(packed, Some(Packed::File(_))) && ends_in(&SCRIPT_ENDINGS))
}

/// Where the section begins and where its archive does, if the file ends in one.
pub fn find_section(file: impl Read + Seek) -> io::Result<Option<Range<u64>>> {
    let mut file = BufReader::new(file);
    let (length, mut start) = (file.seek(SeekFrom::End(0))?, file.seek(SeekFrom::Start(8))?);
    for _ in 0..MAX_SECTIONS {
        // An id and a size of up to five bytes come before the name.
        let mut head = Vec::new();
        file.by_ref().take(6 + SECTION_NAME.len() as u64).read_to_end(&mut head)?;
        let Some(digits) = head.iter().skip(1).take(5).position(|byte| *byte < 0x80).map(|last| last + 1) else {
            break;
        };
        let size = head[1..=digits].iter().rfold(0, |size, byte| size << 7 | u64::from(byte & 0x7f));
        let content = start + 1 + digits as u64;
        if content + size >= length {
            let is_ours = content + size == length && head[0] == 0 && head[1 + digits..].starts_with(SECTION_NAME);
            return Ok(is_ours.then(|| start..content + SECTION_NAME.len() as u64));
        }
        file.seek_relative((content + size - start) as i64 - head.len() as i64)?;
        start = content + size;
    }
    Ok(None)
}

/// For a file that is in memory, and is yet to be loaded.
pub(crate) fn manifest_of(file: &[u8]) -> Option<Manifest> {
    let start = find_section(io::Cursor::new(file)).ok()??.end;
    let mut archive = ZipArchive::new(io::Cursor::new(file.get(start as usize..)?)).ok()?;
    serde_json::from_reader(archive.by_name(MANIFEST).ok()?.take(MAX_MANIFEST)).ok()
}

impl OwnFiles {
    /// `archive` is a copy that nobody can change.
    pub(crate) fn open(archive: File) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::new(archive))?;
        ensure!(archive.len() <= MAX_ENTRIES, "there are more than {MAX_ENTRIES}");
        let mut files = BTreeMap::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            let name = entry.name()?;
            if name.split('/').all(|part| !matches!(part, "" | "." | "..")) {
                files.insert(name.into(), PackedFile { index, size: entry.size() });
            }
        }
        let mut this = Self { archive: archive.into(), files, manifest: Manifest::default(), sdk_entry: None };
        if let Some(file) = this.files.get(MANIFEST) {
            ensure!(file.size <= MAX_MANIFEST, "{MANIFEST} is longer than {MAX_MANIFEST} bytes");
            let manifest: Manifest = serde_json::from_slice(&this.read(*file)?).context(MANIFEST)?;
            let notes = manifest.notes.iter().take(MAX_NOTES).map(|note| text::line(note, 1000)).collect();
            this.manifest = Manifest { notes, ..manifest };
        }
        if this.manifest.sdk.is_some() {
            let entry = this.files.get(ENTRY).filter(|entry| entry.size <= MAX_ENTRY);
            let entry = entry.with_context(|| format!("there is no {ENTRY} of up to {MAX_ENTRY} bytes"))?;
            this.sdk_entry = Some(this.read(*entry)?);
        }
        Ok(this)
    }

    pub(crate) fn find(&self, names: &[String]) -> Option<Packed> {
        let file = self.files.get(&*names.join("/")).copied().map(Packed::File);
        file.or_else(|| self.below(names).next().map(|_| Packed::Folder))
    }

    pub(crate) fn names_in(&self, folder: &[String]) -> BTreeSet<&str> {
        self.below(folder).filter_map(|rest| rest.split('/').next()).collect()
    }

    /// The paths of the files inside a folder, from there.
    fn below(&self, folder: &[String]) -> impl Iterator<Item = &str> {
        let prefix: Box<str> = folder.iter().flat_map(|name| [name, "/"]).collect();
        self.files.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&*prefix))
    }

    /// It unpacks no more than the file's stated size, which the caller has paid for.
    pub(crate) fn read(&self, file: PackedFile) -> io::Result<Bytes> {
        let mut bytes = Vec::with_capacity(file.size as usize);
        self.archive.lock().by_index(file.index)?.take(file.size).read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    fn section(id: u8, body: &[u8]) -> Vec<u8> {
        [&[id, 0x80 | body.len() as u8, (body.len() >> 7) as u8], body].concat()
    }

    #[test]
    fn the_section_is_found_only_where_it_is_the_last_and_whole() {
        let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let cases = (vec((0..13_u8, vec(any::<u8>(), 0..300)), 0..6), vec(any::<u8>(), 0..300));
        let check = |(others, archive): (Vec<(u8, Vec<u8>)>, Vec<u8>)| {
            let code =
                [b"\0asm\x0d\0\x01\0".to_vec()].into_iter().chain(others.iter().map(|(id, it)| section(*id, it)));
            let code = code.collect::<Vec<_>>().concat();
            let file = [code.clone(), section(0, &[SECTION_NAME, &archive].concat())].concat();
            let find = |file: &[u8]| find_section(io::Cursor::new(file)).unwrap();
            prop_assert_eq!(find(&file), Some(code.len() as u64..(file.len() - archive.len()) as u64));
            for other in [&code, &file[..file.len() - 1], &[&file[..], &section(1, b"")].concat(), &archive] {
                prop_assert_eq!(find(other), None);
            }
            Ok(())
        };
        TestRunner::new(config).run(&cases, check).unwrap();
    }
}
