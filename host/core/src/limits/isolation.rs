//! How many walls stand between a guest and the host.

use crate::parsed_setting;
use crate::parsed_setting::serialized_as_text;
use std::fmt;
use std::str::FromStr;

parsed_setting!(Isolation: "string");
serialized_as_text!(Isolation);

/// Where a component's cells run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// This stands for `Process` where the system can confine a process, and for `Shared` elsewhere.
    Auto,
    /// Cells run in the host's process, behind Wasmtime alone.
    Shared,
    /// Cells run in a confined process of their component's own.
    Process,
}

impl FromStr for Isolation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "auto" => Ok(Self::Auto),
            "shared" => Ok(Self::Shared),
            "process" => Ok(Self::Process),
            _ => Err(format!("`{text}` is no kind of isolation; write \"auto\", \"shared\" or \"process\"")),
        }
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Shared => "shared",
            Self::Process => "process",
        })
    }
}
