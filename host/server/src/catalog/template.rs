//! RFC 6570 templates, read backwards: from a URI to its variables.

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex, RegexBuilder};
use std::borrow::Cow;
use std::sync::LazyLock;

pub(super) struct Template {
    pattern: Regex,
    /// One for each group of the pattern.
    names: Vec<String>,
    /// The variables of `{?...}` and `{&...}`, which may come in any order.
    query: Vec<String>,
    /// The text between the variables, which every URI that fits has in it.
    pub(super) literals: Vec<String>,
}

/// Decodes the characters that a URI cannot hold as they are, such as an accent or a space. An author writes them
/// plainly, and a client may send either form. No `%` comes out of this, so nothing is ever decoded twice.
pub(super) fn spelled_out(uri: &str) -> Cow<'_, str> {
    static ENCODED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)(%[89a-f][0-9a-f])+|%(20|22|3c|3e|5e|60|7c)").expect("it is valid"));
    ENCODED.replace_all(uri, |found: &Captures| {
        percent_decode_str(&found[0]).decode_utf8().map_or_else(|_| found[0].to_owned(), Cow::into_owned)
    })
}

impl Template {
    pub(super) fn parse(template: &str) -> Result<Self, &'static str> {
        let mut pattern = String::from("^");
        let mut names = Vec::new();
        let mut query = Vec::new();
        let mut literals = Vec::new();
        let template = spelled_out(template);
        let mut rest = &*template;
        while let Some((literal, after)) = rest.split_once('{') {
            let (expression, after) = after.split_once('}').ok_or("a `{` in its URI is never closed")?;
            let variables = expression.strip_prefix(['+', '#', '.', '/', ';', '?', '&']).unwrap_or(expression);
            let operator = &expression[..expression.len() - variables.len()];
            pattern += &regex::escape(literal);
            literals.push(literal.to_owned());
            for (at, variable) in variables.split(',').enumerate() {
                let name = variable.split([':', '*']).next().unwrap_or_default();
                if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.%-".contains(&byte))
                {
                    return Err("a variable in its URI has no valid name");
                }
                let value = if variable.ends_with('*') { "([^?#]+)" } else { "([^/?#]+?)" };
                pattern += &match (operator, at) {
                    ("?" | "&", _) => {
                        query.push(name.to_owned());
                        continue;
                    }
                    ("", 0) => value.to_owned(),
                    ("+", 0) => "(.+?)".to_owned(),
                    ("#", 0) => "(?:#(.*?))?".to_owned(),
                    ("." | "/", _) => format!("(?:{}{value})?", regex::escape(operator)),
                    (";", _) => format!("(?:;{}=?([^/?#;]*))?", regex::escape(name)),
                    _ => format!("(?:,{value})?"),
                };
                names.push(name.to_owned());
            }
            if matches!(operator, "?" | "&") {
                pattern += "(?:[?&][^#]*)?";
            }
            rest = after;
        }
        literals.push(rest.to_owned());
        let pattern = RegexBuilder::new(&format!("{pattern}{}$", regex::escape(rest)))
            .size_limit(64 << 10)
            .dfa_size_limit(16 << 10)
            .build();
        Ok(Self { pattern: pattern.map_err(|_| "its URI has too many variables")?, names, query, literals })
    }

    pub(super) fn matches(&self, uri: &str) -> bool {
        // The first test is much the quicker, and rules out most.
        self.pattern.is_match(&spelled_out(uri)) && self.bind(uri).is_some()
    }

    /// The variables, percent-decoded, if `uri` fits.
    pub(super) fn bind(&self, uri: &str) -> Option<Vec<(String, String)>> {
        let uri = &*spelled_out(uri);
        let captures = self.pattern.captures(uri)?;
        let found = self
            .names
            .iter()
            .zip(captures.iter().skip(1))
            .filter_map(|(name, value)| Some((name.as_str(), value?.as_str())));
        let pairs = uri.split('#').next()?.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
        let asked = pairs
            .filter_map(|pair| pair.split_once('='))
            .filter(|(name, _)| self.query.iter().any(|known| known == name));
        let decode = |(name, value): (&str, &str)| {
            Some((name.to_owned(), percent_decode_str(value).decode_utf8().ok()?.into_owned()))
        };
        found.chain(asked).map(decode).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bind(template: &str, uri: &str) -> Option<String> {
        let variables = Template::parse(template).unwrap().bind(uri)?;
        Some(variables.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_operator_gives_its_variables() {
        assert_eq!(bind("a://{id}/data", "a://x%20y/data").unwrap(), "id=x y");
        assert_eq!(bind("a://{id}/data", "a://x/y/data"), None);
        assert_eq!(bind("a://{id}", "b:a://x"), None);
        assert_eq!(bind("file:///{+path}", "file:///x/y.txt").unwrap(), "path=x/y.txt");
        assert_eq!(bind("a://r{/x,y}{.ext}", "a://r/1/2.md").unwrap(), "x=1 y=2 ext=md");
        assert_eq!(bind("a://s{?q,n}", "a://s?n=2&other=1&q=%26").unwrap(), "n=2 q=&");
        assert_eq!(bind("a://s{?q}", "a://s").unwrap(), "");
        for (template, uri) in
            [("a://crème b/{x}", "a://cr%c3%A8me%20b/%2541é"), ("a://%C3%A8/{x}", "a://è/%2541%C3%A9")]
        {
            assert_eq!(bind(template, uri).unwrap(), "x=%41é");
        }
        assert!(Template::parse("a://{id").is_err() && Template::parse("a://{}").is_err());
    }
}
