//! A grant that a call has lacked, in a form that `toolcell grant` can offer.

use crate::text;
use serde::{Deserialize, Serialize};

const MAX_TEXT: usize = 1000;

/// The guest has chosen each text in it, so only a person may accept one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lacking {
    Origin(String),
    /// An origin that is granted, and whose name has a private address.
    PrivateOrigin(String),
    /// An absolute path in the guest that is in no grant.
    Path {
        path: String,
        write: bool,
    },
    /// The right to write to the read-only grant that the guest sees at this path.
    Writing(String),
    Variable(String),
    /// A pattern like `component/tool`.
    Calls(String),
    OpenUrl(String),
    Store,
    Sampling,
    Roots,
}

impl Lacking {
    /// The line of config that would grant it.
    pub fn line(&self) -> String {
        match self {
            Self::Origin(origin) => format!("http = [{origin:?}]"),
            Self::PrivateOrigin(origin) => format!("http = [{{ origin = {origin:?}, private = true }}]"),
            Self::Path { write: false, .. } => r#"fs = [{ host = "...", guest = "/data" }]"#.into(),
            Self::Path { .. } => r#"fs = [{ host = "...", guest = "/data", write = true }]"#.into(),
            Self::Writing(path) => format!(r#"fs = [{{ host = "...", guest = {path:?}, write = true }}]"#),
            Self::Variable(name) => format!(r#"env = {{ {name:?} = "..." }}"#),
            Self::Calls(tools) => format!("calls = [{tools:?}]"),
            Self::OpenUrl(origin) => format!("open-urls = [{origin:?}]"),
            Self::Store => "keyvalue = true".into(),
            Self::Sampling => "sampling = true".into(),
            Self::Roots => "roots = true".into(),
        }
    }

    /// The same, with a text that is short and has nothing invisible in it.
    pub fn sanitized(mut self) -> Self {
        match &mut self {
            Self::Origin(words)
            | Self::PrivateOrigin(words)
            | Self::Path { path: words, .. }
            | Self::Writing(words)
            | Self::Variable(words)
            | Self::Calls(words)
            | Self::OpenUrl(words) => *words = text::line(words, MAX_TEXT),
            Self::Store | Self::Sampling | Self::Roots => {}
        }
        self
    }
}
