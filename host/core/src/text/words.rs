//! Small pieces of English for messages.

/// `1 tool`, `2 tools`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The one of `known` that `typed` most likely meant.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_first(typed, known).next()
}

/// All that are near, the nearest first.
pub fn nearest_first<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let typed: String = typed.chars().take(100).collect::<String>().to_lowercase().replace('_', "-");
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.replace('_', "-")), name));
    let mut near: Vec<_> = scored.filter(|(score, _)| *score > 0.75).collect();
    near.sort_by(|a, b| a.0.total_cmp(&b.0));
    near.into_iter().rev().map(|(_, name)| name)
}
