//! Edits a text file that a person has saved, and keeps how they saved it.

use anyhow::{Context, Result};
use std::path::Path;
use toml_edit::{Item, TableLike, Value};
use toolcell_server::config::{followed, read_text, replace_file};
use toolcell_server::review::shown;

/// A file that does not exist is empty.
pub(crate) fn read(path: &Path) -> Result<String> {
    let text = path.exists().then(|| read_text(path)).transpose();
    Ok(text.with_context(|| format!("cannot read {}", shown(path)))?.unwrap_or_default())
}

pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    replace_file(&followed(path), &saved_like(&std::fs::read(path).unwrap_or_default(), text))
        .with_context(|| format!("cannot write {}", shown(path)))
}

/// Sets a key, and keeps the comments around the value that it had.
pub(crate) fn set_in_toml(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key) {
        Some(Item::Value(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        _ => drop(table.insert(key, Item::Value(value))),
    }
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
