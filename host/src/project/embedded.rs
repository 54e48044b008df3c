//! Writes out a folder that the binary carries.

use include_dir::{Dir, DirEntry};
use std::path::Path;

/// Cargo leaves a folder with a manifest out of a package, Git would obey an ignore file, and
/// linters would take a template for a project.
const RENAMED: [(&str, &str); 3] =
    [("pyproject.toml.in", "pyproject.toml"), ("manifest.toml", "Cargo.toml"), ("gitignore", ".gitignore")];

/// `fill` gives the text to write for the text that is carried.
pub(super) fn unpack(carried: &Dir, folder: &Path, fill: &impl Fn(&str) -> String) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for entry in carried.entries() {
        let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
        let path = folder.join(RENAMED.iter().find(|(stored, _)| *stored == name).map_or(&*name, |(_, real)| real));
        match entry {
            DirEntry::Dir(_) if name == "__pycache__" => {}
            DirEntry::Dir(inner) => unpack(inner, &path, fill)?,
            DirEntry::File(file) => std::fs::write(path, fill(&String::from_utf8_lossy(file.contents())))?,
        }
    }
    Ok(())
}
