//! Regular expressions and diffs.

use regex::Regex;
use similar::TextDiff;
use std::collections::BTreeMap;
use toolcell_sdk::{Result, data, export, tool};

#[data]
struct Found {
    matches: Vec<Match>,
    /// Whether there are more than `limit`.
    truncated: bool,
}

#[data]
struct Match {
    /// The line that it starts on, counted from 1.
    line: usize,
    text: String,
    /// The groups that took part, by name or number.
    groups: BTreeMap<String, String>,
}

/// Finds the matches of a regular expression, with their lines and groups.
#[tool(read_only, open_world = false)]
fn find(
    /// In the syntax of RE2. Flags go in front, as in `(?im)`.
    pattern: &str,
    /// The text to search.
    text: &str,
    /// The most matches to return (default 100).
    limit: Option<usize>,
) -> Result<Found> {
    let regex = Regex::new(pattern)?;
    let (mut all, mut line, mut counted) = (regex.captures_iter(text), 1, 0);
    let describe = |captures: regex::Captures| {
        let whole = captures.get_match();
        line += text[counted..whole.start()].matches('\n').count();
        counted = whole.start();
        let groups = regex.capture_names().zip(captures.iter()).enumerate().skip(1);
        let groups = groups.filter_map(|(number, (name, group))| {
            Some((name.map_or_else(|| number.to_string(), String::from), group?.as_str().to_owned()))
        });
        Match { line, text: whole.as_str().into(), groups: groups.collect() }
    };
    let matches = all.by_ref().take(limit.unwrap_or(100)).map(describe).collect();
    Ok(Found { matches, truncated: all.next().is_some() })
}

/// Replaces every match of a regular expression.
#[tool(read_only, open_world = false)]
fn replace(
    /// In the syntax of RE2. Flags go in front, as in `(?im)`.
    pattern: &str,
    /// `${1}` and `${name}` stand for groups, and `$$` for a dollar sign.
    replacement: &str,
    /// The text to change.
    text: &str,
) -> Result<String> {
    Ok(Regex::new(pattern)?.replace_all(text, replacement).into_owned())
}

/// Compares two texts line by line, and gives a unified diff.
#[tool(read_only, open_world = false)]
fn diff(
    old: &str,
    new: &str,
    /// Unchanged lines to show around each change (default 3).
    context: Option<u16>,
) -> String {
    if old == new {
        return "The texts are the same.".into();
    }
    let diff = TextDiff::from_lines(old, new);
    diff.unified_diff().context_radius(context.unwrap_or(3).into()).header("old", "new").to_string()
}

export!(find, replace, diff);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_have_their_lines_and_groups() {
        let found = find(r"(?<key>\w+)=(\d+)", "a=1\n\nb=2 c=3", Some(2)).unwrap();
        let last = &found.matches[1];
        assert_eq!((last.line, &*last.groups["key"], &*last.groups["2"], found.truncated), (3, "b", "2", true));
    }

    #[test]
    fn a_bad_pattern_says_what_is_wrong() {
        assert!(replace("(", "", "").unwrap_err().message().contains("unclosed group"));
    }
}
