//! Edits a text file that a person has saved, and keeps how they saved it.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use toolcell_server::config::{followed, read_text, replace_file};
use toolcell_server::review::shown;

/// A shell does not expand the `~` after a `=`, and no shell reads the answer to a question.
pub(crate) fn with_home(typed: &Path) -> PathBuf {
    let in_home = typed.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    in_home.unwrap_or_else(|| typed.into())
}

/// A file that does not exist is empty.
pub(crate) fn read(path: &Path) -> Result<String> {
    let text = path.exists().then(|| read_text(path)).transpose();
    Ok(text.with_context(|| format!("cannot read {}", shown(path)))?.unwrap_or_default())
}

pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    replace_file(&followed(path), &saved_like(&std::fs::read(path).unwrap_or_default(), text))
        .with_context(|| format!("cannot write {}", shown(path)))
}

/// `text`, with the encoding and the line ends that the file had `before`.
fn saved_like(before: &[u8], text: &str) -> Vec<u8> {
    let (old, encoding, _) = encoding_rs::UTF_8.decode(before);
    let line_end = ["\r\n", "\r"].into_iter().find(|end| old.contains(end)).unwrap_or("\n");
    let mark = if encoding_rs::Encoding::for_bom(before).is_some() { "\u{feff}" } else { "" };
    let text = format!("{mark}{}", text.replace('\n', line_end));
    match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}
