//! Edits of a person's TOML that leave its comments where they were. `toml_edit` alone moves or drops some.

use anyhow::{Context, Result, anyhow};
use similar::{ChangeTag, TextDiff};
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

pub(crate) fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.bytes().take(error.span().unwrap_or_default().start);
        anyhow!("line {}: {}", 1 + before.filter(|byte| *byte == b'\n').count(), error.message())
    })
}

/// The table `outer.name`, which is made if need be.
pub(crate) fn table<'a>(document: &'a mut DocumentMut, outer: &str, name: &str) -> Result<&'a mut dyn TableLike> {
    let (mut implicit, mut new) = (Table::new(), Table::new());
    implicit.set_implicit(true);
    // In a file that has nothing else, the comments are its head.
    if let Some(head) = document.trailing().as_str().filter(|head| document.is_empty() && head.contains('#')) {
        new.decor_mut().set_prefix(format!("{}\n\n", head.trim_end()));
        document.set_trailing("");
    }
    let tables = document.entry(outer).or_insert(implicit.into());
    let new = if tables.is_inline_table() { Item::Value(InlineTable::new().into()) } else { new.into() };
    let tables = tables.as_table_like_mut().with_context(|| format!("its `{outer}` is no table"))?;
    tables.entry(name).or_insert(new).as_table_like_mut().with_context(|| format!("its `{outer}.{name}` is no table"))
}

pub(crate) fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key) {
        Some(Item::Value(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        _ => drop(table.insert(key, Item::Value(value))),
    }
}

/// Evens out the spaces of an inline table that is on one line.
pub(crate) fn tidy(item: &mut Item) {
    let is_one_line = |table: &&mut InlineTable| !table.to_string().trim().contains('\n');
    item.as_inline_table_mut().filter(is_one_line).map(InlineTable::fmt);
}

/// In an array of several lines, the entry gets a line of its own.
pub(crate) fn push(array: &mut Array, entry: Value) {
    let last = array.iter().last().map(|last| last.decor().clone()).unwrap_or_default();
    let tail = [text(last.suffix()), text(Some(array.trailing()))].concat();
    let Some((comments, closing_indent)) = tail.rsplit_once('\n') else { return array.push(entry) };
    let indent = text(last.prefix()).rsplit_once('\n').map_or("  ", |(_, indent)| indent);
    array.iter_mut().for_each(|entry| entry.decor_mut().set_suffix(""));
    array.push_formatted(entry.decorated(format!("{comments}\n{indent}"), ""));
    array.set_trailing_comma(true);
    array.set_trailing(format!("\n{closing_indent}"));
}

/// The comment at the end of a line is a part of what stands before the next entry.
pub(crate) fn remove(array: &mut Array, place: usize) {
    let removed = array.remove(place).decor().clone();
    let tail = [text(removed.suffix()), text(Some(array.trailing()))].concat();
    match (array.get_mut(place), text(removed.prefix()).rsplit_once('\n')) {
        (Some(next), _) => next.decor_mut().set_prefix(text(removed.prefix())),
        (None, Some((comments, _))) => {
            array.set_trailing_comma(true);
            array.set_trailing(format!("{comments}\n{}", tail.rsplit_once('\n').map_or("", |(_, indent)| indent)));
        }
        (None, None) => {}
    }
}

/// The edited text, with each line of comment put back that has gone along with what was below it.
pub(crate) fn with_comments_of(before: &str, edited: &DocumentMut) -> String {
    let after = edited.to_string();
    let count = |text: &str, comment: &str| text.lines().filter(|line| line.trim() == comment).count();
    let is_lost = |line: &str| line.starts_with('#') && count(&after, line) < count(before, line);
    let diff = TextDiff::from_lines(before, &after);
    let kept = diff.iter_all_changes().filter(|it| it.tag() != ChangeTag::Delete || is_lost(it.value().trim()));
    let restored: String = kept.map(|line| line.to_string()).collect();
    // Such a line may have been a part of a string.
    let values = |text: &str| toml::from_str::<toml::Table>(text).ok();
    if values(&restored) == values(&after) { restored } else { after }
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
