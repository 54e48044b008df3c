//! One entry of a component's `env`.

use super::file::{Either, Source};
use super::secret::read_secret;
use super::{HttpGrant, Key};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;
use toolcell_core::{Origin, Secret};

/// A literal, or where to find the value.
pub(super) type Variable = Either<String, VariableEntry>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct VariableEntry {
    /// A variable of the host's environment.
    from_env: Option<String>,
    /// A file that holds the value.
    from_file: Option<PathBuf>,
    /// Gives the guest a stand-in, which the host swaps for the value in requests to this origin, or to these.
    only_to: Option<OneOrMore>,
    /// The header in which it is swapped (default Authorization).
    header: Option<String>,
    /// The query parameter in which it is swapped, in place of a header.
    query: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an origin such as \"https://api.example.com\", or a list of them")]
#[schemars(inline)]
enum OneOrMore {
    One(Origin),
    More(Vec<Origin>),
}

impl Variable {
    /// Gives what the guest sees, and the key that this stands in for.
    pub(super) fn resolve(&self, name: &str, grants: &[HttpGrant], source: &Source) -> Result<(Secret, Option<Key>)> {
        let entry = match self {
            Self::Short(text) => return Ok((Secret::new(text), None)),
            Self::Table(entry) => entry,
        };
        let read = || read_secret(entry.from_env.as_deref(), entry.from_file.as_deref(), source);
        let place = (entry.header.as_deref(), entry.query.as_deref());
        let origins = match &entry.only_to {
            Some(OneOrMore::One(origin)) => std::slice::from_ref(origin),
            Some(OneOrMore::More(origins)) => origins,
            None => {
                ensure!(place == (None, None), "`header` and `query` need `only-to`; add the origin that gets the key");
                return Ok((read()?, None));
            }
        };
        // A mistake in the entry must show even where the value is not set.
        Key::new(name, origins, place, Secret::new("stand-in"), grants)?;
        let key = Key::new(name, origins, place, read()?, grants)?;
        Ok((Secret::new(&key.stand_in), Some(key)))
    }

    /// The grant in words, without its value.
    pub(super) fn in_words(&self, name: &str) -> String {
        match self {
            Self::Table(VariableEntry { only_to: Some(OneOrMore::One(origin)), .. }) => {
                in_words(name, std::slice::from_ref(origin))
            }
            Self::Table(VariableEntry { only_to: Some(OneOrMore::More(origins)), .. }) => in_words(name, origins),
            _ => in_words(name, &[]),
        }
    }
}

pub(super) fn in_words(name: &str, only_to: &[Origin]) -> String {
    let origins: Vec<_> = only_to.iter().map(Origin::to_string).collect();
    if origins.is_empty() { format!("env {name}") } else { format!("key {name} for {}", origins.join(" and ")) }
}
