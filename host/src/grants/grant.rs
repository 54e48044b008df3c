//! One grant that is to be added, whoever has asked for it.

use crate::host_variables::Setting;
use std::path::PathBuf;
use toolcell_core::{Origin, Size, Time, text};
use toolcell_server::review::shown;

#[derive(Clone, PartialEq)]
pub(crate) enum Grant {
    Origin {
        origin: Origin,
        is_private: bool,
    },
    Variable {
        name: String,
        setting: Setting,
        only_to: Option<Origin>,
    },
    Secret {
        origin: Origin,
        header: String,
        prefix: String,
        variable: String,
    },
    /// Without `guest`, the guest sees it at the host's own path.
    Folder {
        host: PathBuf,
        guest: Option<String>,
        write: bool,
    },
    Calls(String),
    OpenUrl(Origin),
    Store,
    Sampling,
    Roots,
    Time(Time),
    Memory(Size),
}

impl Grant {
    /// The variable that must be set where toolcell runs.
    pub(crate) fn variable_of_host(&self) -> Option<&str> {
        match self {
            Self::Variable { setting: Setting::FromEnv(variable), .. } | Self::Secret { variable, .. } => {
                Some(variable)
            }
            _ => None,
        }
    }
}

/// It has no value of a variable in it.
impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let words = match self {
            Self::Origin { origin, is_private: false } => format!("HTTP requests to {origin}"),
            Self::Origin { origin, .. } => format!("HTTP requests to {origin}, at an address in your private network"),
            Self::Variable { name, only_to: Some(origin), .. } => format!("your key {name}, for requests to {origin}"),
            Self::Variable { name, setting: Setting::FromEnv(_), .. } => format!("the value of your variable {name}"),
            Self::Variable { name, .. } => format!("the variable {name}"),
            Self::Secret { origin, variable, .. } => format!("HTTP requests to {origin}, with your key {variable}"),
            Self::Folder { host, guest, write } => {
                let at = guest.as_ref().map(|guest| format!(", as {guest}")).unwrap_or_default();
                format!("{} {}{at}", if *write { "reading and writing" } else { "reading" }, shown(host))
            }
            Self::Calls(tools) => format!("calls of {tools}, with all that it is granted"),
            Self::OpenUrl(origin) => format!("sending you to pages of {origin}"),
            Self::Store => "the key-value store".into(),
            Self::Sampling => "the use of your client's model".into(),
            Self::Roots => "a look at your client's roots".into(),
            Self::Time(time) => format!("up to {time} for each call"),
            Self::Memory(size) => format!("up to {size} of memory for each call"),
        };
        f.write_str(&text::line(&words, 2000))
    }
}
