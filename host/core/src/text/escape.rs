//! Untrusted text, made safe for a log line or a terminal.

use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

/// `text` on one line and at most `max_chars` long, with what a person could not see spelt out.
pub fn line(text: &str, max_chars: usize) -> String {
    let end = text.char_indices().nth(max_chars).map_or(text.len(), |(at, _)| at);
    let shown = escape_invisible(&text[..end], |c| c.escape_default().to_string());
    if end < text.len() { format!("{shown}...") } else { shown.into_owned() }
}

/// A name that a guest or a client chose, for use in a message.
pub fn name(text: &str) -> String {
    line(text, 120)
}

/// All of `text` with its line breaks and tabs, and with anything else invisible spelt out.
pub fn block(text: &str) -> String {
    let keep_layout = |c| if matches!(c, '\n' | '\t') { c.to_string() } else { char::escape_default(c).to_string() };
    escape_invisible(&text.replace("\r\n", "\n"), keep_layout).into_owned()
}

/// The same JSON value, with invisible characters as `\u` escapes.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    escape_invisible(json, |c| match c {
        '\n' | '\r' | '\t' => c.to_string(),
        _ => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    })
}

fn escape_invisible(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\p{Other}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]").expect("the pattern is valid")
    });
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return Cow::Borrowed(text);
    }
    INVISIBLE.replace_all(text, |found: &regex::Captures| found[0].chars().map(&escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_hidden_characters_are_spelt_out() {
        assert_eq!(line("a\n\x1b[2J\u{202e}\u{e0041}é", 99), r"a\n\u{1b}[2J\u{202e}\u{e0041}é");
        assert_eq!(line("ééé", 2), "éé...");
        assert_eq!(block("a\r\n\tb\r"), "a\n\tb\\r");
    }

    #[test]
    fn visible_json_keeps_its_value() {
        let value = serde_json::json!({ "a": "x\u{e0041}\u{200b}\u{9b}\n" });
        let shown = visible_json(&serde_json::to_string_pretty(&value).unwrap()).into_owned();
        assert!(shown.is_ascii());
        assert_eq!(serde_json::from_str::<serde_json::Value>(&shown).unwrap(), value);
    }
}
