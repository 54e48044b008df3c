//! What a component says of itself: words for the model, and what it would like to be granted.

use crate::limits::{Size, Time};
use crate::settings::{Allow, Origin};
use crate::{json, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_INSTRUCTIONS: usize = 4096;
const MAX_NEEDS: usize = 32;
const MAX_TEXT: usize = 300;
const MAX_JSON: usize = 256 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// What its author calls this version of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Need>,
    /// The names of the templates whose resources it lists on request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lists: Vec<String>,
    /// Whether it holds state, and so is kept for each caller. Only a file of the Python or TypeScript SDK says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<bool>,
}

/// It grants nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    #[serde(flatten)]
    pub wanted: Wanted,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Wanted {
    Origin { origin: String },
    Variable { name: String },
    Secret { origin: String, header: String, prefix: String, variable: String },
    Folder { path: String, write: bool },
    Calls { tools: String },
    Store,
    Time { seconds: u32 },
    Memory { mebibytes: u32 },
}

impl About {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What cannot be used is left out, and `notes` say why.
    pub fn read(json: &str, notes: &mut Vec<String>) -> Self {
        let Some(Ok(said)) = (json.len() <= MAX_JSON).then(|| json::parse::<Value>(json)) else {
            notes.push(format!("what it says about itself is left out: it is not JSON of up to {MAX_JSON} bytes"));
            return Self::default();
        };
        let mut instructions = said["instructions"].as_str().filter(|text| !text.trim().is_empty());
        if instructions.take_if(|text| text.len() > MAX_INSTRUCTIONS).is_some() {
            notes.push(format!("its instructions are left out: they are longer than {MAX_INSTRUCTIONS} bytes"));
        }
        let declared = said["needs"].as_array().map_or(&[][..], Vec::as_slice);
        if declared.len() > MAX_NEEDS {
            notes.push(format!("only its first {MAX_NEEDS} needs are shown"));
        }
        let note = |why: String| notes.push(format!("one of its needs is left out: {}", text::line(&why, MAX_TEXT)));
        let (needs, flaws): (Vec<_>, Vec<_>) = declared.iter().take(MAX_NEEDS).map(Need::read).partition(Result::is_ok);
        flaws.into_iter().filter_map(Result::err).for_each(note);
        Self {
            instructions: instructions.map(text::block),
            version: said["version"].as_str().map(|version| text::line(version, MAX_TEXT)),
            needs: needs.into_iter().flatten().collect(),
            lists: Vec::deserialize(&said["lists"]).unwrap_or_default(),
            keep: None,
        }
    }

    /// What it declares about its instances, as a clause.
    pub fn instances(&self) -> Option<&'static str> {
        self.keep.map(|keep| match keep {
            true => "holds state, so one instance is kept for each caller",
            false => "holds no state, so each call gets a fresh instance",
        })
    }
}

impl Need {
    fn read(said: &Value) -> Result<Self, String> {
        let need = Self::deserialize(said).map_err(|error| error.to_string())?;
        let is_plain =
            |text: &str| text.len() <= MAX_TEXT && text.bytes().all(|it| it.is_ascii_graphic() || it == b' ');
        let is_name =
            |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
        let is_origin = |text: &str| text.parse::<Origin>().is_ok();
        let is_valid = match &need.wanted {
            Wanted::Origin { origin } => is_plain(origin) && is_origin(origin),
            Wanted::Variable { name } => is_plain(name) && is_name(name),
            Wanted::Secret { origin, header, prefix, variable } => {
                [origin, header, prefix, variable].iter().all(|text| is_plain(text))
                    && origin.parse().is_ok_and(|it: Origin| !it.is_wildcard() && (it.is_https() || it.is_loopback()))
                    && is_name(header)
                    && is_name(variable)
            }
            Wanted::Folder { path, .. } => is_plain(path) && path.starts_with('/'),
            Wanted::Calls { tools } => is_plain(tools) && tools.parse::<Allow>().is_ok(),
            Wanted::Store => true,
            Wanted::Time { seconds } => Time::seconds((*seconds).into()).to_string().parse::<Time>().is_ok(),
            Wanted::Memory { mebibytes } => format!("{mebibytes}MiB").parse::<Size>().is_ok(),
        };
        let need = Self { reason: text::line(&need.reason, MAX_TEXT), ..need };
        if is_valid {
            Ok(need)
        } else {
            Err(format!("{said} has no valid origin, name, pattern, amount or absolute path"))
        }
    }
}

/// The reason is the component's own claim, so it stands in quotes. A lock file may have been edited by hand.
impl std::fmt::Display for Need {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let wanted = match &self.wanted {
            Wanted::Origin { origin } => format!("HTTP requests to {origin}"),
            Wanted::Variable { name } => format!("the value of your variable {name}"),
            Wanted::Secret { origin, header, prefix, variable } => {
                format!("HTTP requests to {origin}, with your variable in the header `{header}: {prefix}${variable}`")
            }
            Wanted::Folder { path, write: true } => format!("a folder to read and write, as {path}"),
            Wanted::Folder { path, write: false } => format!("a folder to read, as {path}"),
            Wanted::Calls { tools } => format!("calls of the tools {tools}, with all that those are granted"),
            Wanted::Store => "the key-value store".into(),
            Wanted::Time { seconds } => format!("up to {} for each call", Time::seconds((*seconds).into())),
            Wanted::Memory { mebibytes } => format!("up to {} of memory for each call", Size::mib(*mebibytes as usize)),
        };
        write!(f, "{}: {:?}", text::line(&wanted, 4 * MAX_TEXT), text::line(&self.reason, 2 * MAX_TEXT))
    }
}
