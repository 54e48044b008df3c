//! How many walls stand between a guest and the host.

use super::file::parsed_setting;
use std::fmt;
use std::str::FromStr;

parsed_setting!(Isolation: "string");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// Cells run in the host's process, behind Wasmtime alone.
    Shared,
    /// Cells run in a confined process of their component's own.
    Process,
}

impl FromStr for Isolation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "shared" => Ok(Self::Shared),
            "process" => Ok(Self::Process),
            _ => Err(format!("`{text}` is no kind of isolation; write \"shared\" or \"process\"")),
        }
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Shared { "shared" } else { "process" })
    }
}
