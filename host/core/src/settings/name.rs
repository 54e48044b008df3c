//! The name of a component.

use crate::digest::Digest;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// What grants, stored data and callers' rights hang on: lower-case ASCII letters, digits and `-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentName(Arc<str>);

impl ComponentName {
    pub fn of_file(path: &Path) -> Self {
        Self::from_stem(&path.file_stem().unwrap_or_default().to_string_lossy())
    }

    /// A name as an operator writes it, which may be the file's.
    pub fn from_key(key: &str) -> Self {
        let is_file = Path::new(key).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"));
        if is_file { Self::of_file(Path::new(key)) } else { Self::from_stem(key) }
    }

    fn from_stem(stem: &str) -> Self {
        let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if words.is_empty() {
            return Self(Digest::of(stem.as_bytes()).hex()[..8].into());
        }
        Self(words.join("-").to_ascii_lowercase().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn shared(&self) -> &Arc<str> {
        &self.0
    }
}

impl fmt::Display for ComponentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
