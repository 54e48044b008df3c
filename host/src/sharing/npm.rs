//! A server on npm, as `npm:NAME[@VERSION][#COMMAND]` names it.

use super::package_name::short_name;
use anyhow::{Context, Result, ensure};
use std::fmt;
use std::process::{Command, Stdio};

#[derive(Clone)]
pub(crate) struct NpmPackage {
    name: String,
    /// A version, a range or a tag. Without one it is the latest.
    pub(super) version: Option<String>,
    /// Which of the package's commands is the server, if it has several.
    command: Option<String>,
}

impl NpmPackage {
    /// npm would take other text for a path, a URL, a repository or an option.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (rest, command) = text.split_once('#').map_or((text, None), |(rest, command)| (rest, Some(command)));
        let (name, version) = match rest.rfind('@').filter(|at| *at > 0) {
            Some(at) => (&rest[..at], Some(&rest[at + 1..])),
            None => (rest, None),
        };
        let is_made_of = |text: &str, signs: &str| {
            !text.is_empty()
                && !text.starts_with(['.', '-'])
                && !text.ends_with(".tgz")
                && text.chars().all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
        };
        let is_word = |text: &str| is_made_of(text, "-_.");
        let scoped = name.strip_prefix('@').and_then(|name| name.split_once('/'));
        let is_valid = scoped.map_or_else(|| is_word(name), |(scope, name)| is_word(scope) && is_word(name))
            && version.is_none_or(|version| is_made_of(version, "-.+^~<>=*| "))
            && command.is_none_or(is_word);
        ensure!(
            is_valid,
            "`{}` names no package; write npm:NAME or npm:@SCOPE/NAME@VERSION",
            toolcell_core::text::line(text, 200)
        );
        Ok(Self { name: name.into(), version: version.map(String::from), command: command.map(String::from) })
    }

    /// `@modelcontextprotocol/server-memory` becomes `memory`, and `@stripe/mcp` becomes `stripe`.
    pub(super) fn short_name(&self) -> String {
        short_name(&self.name, self.name.trim_start_matches('@').split('/'))
    }

    /// All that the registry has.
    pub(super) fn versions(&self) -> Result<Vec<String>> {
        let asked =
            Command::new("npm").args(["view", "--json", &self.name, "versions"]).stderr(Stdio::inherit()).output();
        let asked = asked.context("cannot run `npm`; install Node 22.6 or later, with npm")?;
        ensure!(asked.status.success(), "npm cannot list its versions, for the reason above");
        // A single version is given as a string.
        Ok(serde_json::from_slice(&asked.stdout).unwrap_or_default())
    }
}

impl fmt::Display for NpmPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "npm:{}", self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))?;
        self.command.iter().try_for_each(|command| write!(f, "#{command}"))
    }
}
