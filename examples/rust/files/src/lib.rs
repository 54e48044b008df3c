//! Reads and writes in the folders that the operator granted. It has no checks of its own: the
//! sandbox shows it nothing else.

use std::{fs, io};
use toolcell_sdk::{data, export, tool};

#[data]
struct Entry {
    name: String,
    is_folder: bool,
    bytes: u64,
}

/// Lists a folder, such as /data.
#[tool(read_only, open_world = false)]
fn list(path: &str) -> io::Result<Vec<Entry>> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let (name, metadata) = (entry.file_name().to_string_lossy().into(), entry.metadata()?);
        Ok(Entry { name, is_folder: metadata.is_dir(), bytes: metadata.len() })
    };
    let mut entries = fs::read_dir(path)?.map(describe).collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// Reads a text file.
#[tool(read_only, open_world = false)]
fn read(path: &str) -> io::Result<String> {
    fs::read_to_string(path)
}

/// Writes a text file, in place of any that is there.
#[tool(destructive, idempotent, open_world = false)]
fn write(path: &str, text: &str) -> io::Result<()> {
    fs::write(path, text)
}

export!(list, read, write);
