//! A text with `{name}` for each parameter that goes into it.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    Text(String),
    Parameter(String),
}

impl Template {
    /// `{{` and `}}` stand for one brace each.
    pub fn parse(template: &str) -> Result<Self> {
        let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), template);
        while let Some(at) = rest.find(['{', '}']) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let placeholder = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let Some((name, after)) = placeholder.filter(|(name, _)| is_portable_name(name)) else {
                bail!("`{template}` has a brace that is no `{{parameter}}`; write a brace itself twice");
            };
            pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Parameter(name.into())]);
            rest = after;
        }
        pieces.push(Piece::Text(text + rest));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
        Ok(Self(pieces))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Parameter(name) = piece { Some(name.as_str()) } else { None })
    }

    pub fn is_text(&self, wanted: &str) -> bool {
        matches!(&self.0[..], [Piece::Text(text)] if text == wanted)
    }
}

/// Whether every client takes it as the name of a tool or of a parameter.
pub fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_around_a_parameter_comes_back(before in "[{}aé -]{1,8}", after in "[{}aé -]{1,8}") {
            let escaped = |text: &str| text.replace('{', "{{").replace('}', "}}");
            let template = Template::parse(&format!("{}{{name}}{}", escaped(&before), escaped(&after))).unwrap();
            prop_assert_eq!(template.0, [Piece::Text(before), Piece::Parameter("name".into()), Piece::Text(after)]);
        }
    }
}
