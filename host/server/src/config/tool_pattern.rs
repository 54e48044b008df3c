//! The settings that hold for some of a component's tools: `confirm` and `tasks`.

use schemars::JsonSchema;
use serde::Deserialize;

/// The name of a tool, in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ToolPattern(pub(crate) String);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a list of tools such as [\"delete_*\"], or true for all")]
#[schemars(inline)]
pub(super) enum Confirm {
    All(bool),
    One(ToolPattern),
    Some(Vec<ToolPattern>),
}

/// When a call becomes a task, if its client takes those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TaskMode {
    /// Once it has run for two seconds.
    #[default]
    WhenSlow,
    /// Before it starts.
    AtOnce,
    /// Before it starts, and a client that takes no tasks is refused.
    Required,
    /// As soon as it has the answers to its first questions, or else when it is slow.
    AfterInput,
    /// It stays an ordinary call.
    Never,
}

impl ToolPattern {
    pub(crate) fn matches(&self, name: &str) -> bool {
        let mut parts = self.0.split('*');
        let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
        let Some(last) = parts.next_back() else { return rest.is_empty() };
        parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
    }
}

impl Confirm {
    pub(super) fn patterns(&self) -> Vec<ToolPattern> {
        match self {
            Self::All(is_on) => is_on.then(|| ToolPattern("*".into())).into_iter().collect(),
            Self::One(pattern) => vec![pattern.clone()],
            Self::Some(patterns) => patterns.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ToolPattern;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_pattern_matches_what_its_regular_expression_does(pattern in "[ab*]{0,5}", name in "[ab]{0,5}") {
            let expression = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(ToolPattern(pattern).matches(&name), expression.is_match(&name));
        }
    }
}
