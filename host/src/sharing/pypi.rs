//! A server on PyPI, as `pypi:NAME[EXTRAS][==VERSION][#COMMAND]` names it.

use super::package_name::short_name;
use crate::project::python;
use crate::terminal;
use anyhow::{Context, Result, ensure};
use std::fmt;
use std::path::Path;
use toolcell_core::{ComponentName, text};
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::Reviewer;

/// In a lock file, this stands before each further requirement.
const WITH: &str = " --with ";

#[derive(Clone)]
pub(crate) struct PypiPackage {
    requirement: Requirement,
    /// Which of the package's commands is the server, if it has several.
    command: Option<String>,
    with: Vec<Requirement>,
}

#[derive(Clone)]
struct Requirement {
    name: String,
    /// With their brackets.
    extras: String,
    /// Such as `==1.2` or `>=1,<2`. Without any it is the latest.
    versions: String,
}

impl Requirement {
    /// uv would take other text for a path, a URL, a repository or an option.
    fn parse(text: &str) -> Option<Self> {
        let text = text.replace(' ', "");
        let (name, rest) = text.split_at(text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()));
        let (extras, versions) = rest.split_at(if rest.starts_with('[') { rest.find(']')? + 1 } else { 0 });
        // This is how `uvx` and `npx` take a version.
        let versions = match versions.strip_prefix('@') {
            Some("latest") => String::new(),
            Some(version) => format!("=={version}"),
            None => versions.into(),
        };
        let is_made_of = |text: &str, signs: &str| text.chars().all(|it| is_in_word(it) || signs.contains(it));
        let is_valid = name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && ![".whl", ".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz"].iter().any(|ending| name.ends_with(ending))
            && is_made_of(extras, "[,]")
            && is_made_of(&versions, "=<>!~,*+")
            && (versions.is_empty() || versions.starts_with(['=', '<', '>', '!', '~']));
        is_valid.then(|| Self { name: name.into(), extras: extras.into(), versions })
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_.".contains(letter)
}

impl PypiPackage {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut parts = text.split(WITH);
        let first = parts.next().unwrap_or_default();
        let (rest, command) = first.split_once('#').map_or((first, None), |(rest, command)| (rest, Some(command)));
        let is_command = |word: &str| !word.is_empty() && word.chars().all(is_in_word);
        let requirement = Requirement::parse(rest).filter(|_| command.is_none_or(is_command)).with_context(|| {
            format!("`{}` names no package; write pypi:NAME or pypi:NAME==VERSION", text::line(first, 200))
        })?;
        let mut package = Self { requirement, command: command.map(String::from), with: Vec::new() };
        parts.try_for_each(|requirement| package.add_requirement(requirement))?;
        Ok(package)
    }

    pub(crate) fn add_requirement(&mut self, text: &str) -> Result<()> {
        let wrong = || format!("`{}` is no requirement; write one like \"mcp<2\"", text::line(text, 200));
        self.with.push(Requirement::parse(text).with_context(wrong)?);
        Ok(())
    }

    /// `awslabs.aws-location-mcp-server` becomes `aws-location`.
    pub(super) fn short_name(&self) -> String {
        let name = &self.requirement.name;
        short_name(name, name.to_lowercase().replace('_', "-").split('.'))
    }

    pub(super) fn pinned_version(&self) -> Option<&str> {
        self.requirement.versions.strip_prefix("==")
    }

    pub(super) fn pinned_to(&self, version: &str) -> Self {
        Self {
            requirement: Requirement { versions: format!("=={version}"), ..self.requirement.clone() },
            ..self.clone()
        }
    }

    pub(super) fn versions(&self) -> Result<Vec<String>> {
        python::versions(&self.requirement.name)
    }

    /// Many servers do not pin their framework, and break with its next version. One that fails to start is therefore
    /// built again, with an older one.
    pub(super) async fn build(&self, config: &Config) -> Result<Vec<u8>> {
        let command = self.command.as_ref().map(|command| format!("#{command}")).unwrap_or_default();
        let package = format!("{}{command}", self.requirement);
        let with: Vec<_> = self.with.iter().map(Requirement::to_string).collect();
        let mut component = python::build_published(&package, &with, None)?;
        for attempt in 1.. {
            let Err(failure) = self.try_to_start(&component, config).await? else { break };
            match python::build_published(&package, &with, Some((attempt, &failure)))? {
                older if older.is_empty() => break,
                older => component = older,
            }
        }
        Ok(component)
    }

    /// It runs with no grant, so nobody has to be asked.
    async fn try_to_start(&self, component: &[u8], config: &Config) -> Result<Result<(), String>> {
        let name = ComponentName::from_key(&self.short_name());
        let most = config.limits.max_component;
        ensure!(component.len() <= most.0, "its component is larger than {most}; raise `max-component`");
        let _progress = terminal::progress(format!("Compiling {name}"), None);
        let (reviewer, ungranted) = (Reviewer::new(&config.limits)?, Config::load(Inputs::default())?);
        let mut build = reviewer.build_bytes(Path::new(name.as_str()), component, config.settings(&name)).await?;
        Ok(reviewer.list_server(&mut build, &name, ungranted).await.map_err(|unlisted| text::line(&unlisted.why, 8000)))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.name, self.extras, self.versions)
    }
}

impl fmt::Display for PypiPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pypi:{}", self.requirement)?;
        self.command.iter().try_for_each(|command| write!(f, "#{command}"))?;
        self.with.iter().try_for_each(|requirement| write!(f, "{WITH}{requirement}"))
    }
}
